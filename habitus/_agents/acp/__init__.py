"""`habitus acp`: a proxy between an editor and an agent, for version 1 of the Agent Client Protocol.

1. What the proxy does not understand passes byte for byte, and in order.
2. When Habitus fails or is late, the proxy only relays.
3. Habitus hears of the editor's answer to a request before the agent does.

Start at `proxy.py`, the core, which delegates to `prompts.py`, `permissions.py`, `unasked.py` and
`session.py`. The core has no I/O and no clock: it turns each line into the actions of `actions.py`.
`relay.py` performs them, and owns the pipes, the agent's process and the signals. `runtime.py` takes the
core's messages to Habitus. All of it is trio tasks on one thread, so nothing here needs a lock.
"""
