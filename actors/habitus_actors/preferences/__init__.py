"""Learns how an owner likes to be answered: pure rules around a thin actor.

A scope is one user's workspace and preset. For each key, such as `response.verbosity`, it holds one
hypothesis per value that has evidence, and at most one of those is active. Each user also has a "scope for
everywhere", which holds the choices that they made for all their workspaces.

Only `actor.py` does I/O, and no module reads a clock. A rule takes a `Draft`, reads the state from it, and
records there what is to be written. Each module lists the invariants that it keeps.

Start at `decide.py`, which hands each message to `turns`, `controls`, `operations` or `promotion`.
`state.py` describes what is stored, and `evidence.py` what a signal does.
"""
