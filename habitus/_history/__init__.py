"""Reads what Claude Code and Codex have logged, for `habitus dry-run` and `habitus import`.

1. A call counts as a prompt only if a person could have been asked about it. In doubt it does not.
2. Nothing that is read here is run or logged, and nothing outlasts the command.
3. Neither agent promises to keep its format, so a record of an unknown shape is skipped and counted.
4. Neither a long log nor a long line is ever held in memory whole.

Start at `History`, in `files.py`. It takes lines from `long_lines.py`, and has `claude.py` or `codex.py` read
them into the structs of `records.py`. `replay.py` and `suggestions.py` say what Habitus would make of those.
"""
