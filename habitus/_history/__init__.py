"""Reads what Claude Code and Codex have logged, for `habitus dry-run` and `habitus import`.

1. A call counts as a prompt only if a person could have been asked about it. In doubt it does not.
2. Nothing that is read here is run, stored or logged.
3. Neither agent promises to keep its format, so a record of an unknown shape is skipped and counted.

`files.py` finds and opens the logs, `claude.py` and `codex.py` read one each into the `records.py`, and
`replay.py` and `suggestions.py` say what Habitus would make of them.
"""
