"""`habitus acp`: a proxy for version 1 of the Agent Client Protocol.

`proxy.py` is the core, over `prompts.py`, `permissions.py`, `unasked.py` and `session.py`. It turns each line
into the actions of `actions.py`, and has no I/O and no clock. `relay.py` performs them, and owns the pipes,
the agent's process and the signals. The core speaks to Habitus in the channel's messages, via `runtime.py`.
"""
