"""Decide which calls count as the same action, and make their keys.

Start at `parts.py`, which splits a line into parts. `pipeline.py` and `command.py` sign each part, `order.py`
ties a part to earlier ones, `coverage.py` describes it, and `keys.py` makes what is stored.

Every function here is pure. A pinned value goes only into a keyed digest, and never into a skeleton.
"""
