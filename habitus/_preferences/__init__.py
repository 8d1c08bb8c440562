"""The handles of preference learning, which turn a host's calls into messages for a scope's actor.

1. A message's text ends here, in the caller's task. Only digests and values of the catalog go further.
2. The host's policy is asked before a message is sent.
3. Turns and overlays degrade when the store fails. Everything else raises `HabitusError`.

Start at `turn.py`, the path of an ordinary message. `commands.py` runs `/learning` and `/feedback`, and
`delivery.py` is the way in for a host that has its own inbox.
"""
