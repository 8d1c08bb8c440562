"""Content-free structs, and the only code that reads content. Private: import `habitus` instead.

1. Chat text goes into `chat/` and `commands.py`, and a tool call's arguments into `calls/`. What they pass on
   to an actor holds digests and values of the catalog, and no content but the little that an entry shows.
2. Nothing here knows of the actors or the database.

For preferences, start at `catalog.py` (what can be learned), `signals.py` (evidence) and `messages.py` (what
a scope can be asked). For approvals, start at `call.py` and `approvals.py`. `config.py` has every setting.
"""
