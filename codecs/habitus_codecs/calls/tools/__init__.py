"""Read every call that is not a shell line. Start at `ToolReader` in `reader.py`, which makes a `Draft`.

Invariants, under any settings:

1. A tool is learned only if its name is known to be harmless, or its host has stated its effect or has
   declared it by name.
2. A value is pinned unless the tool's row, its effect or a declaration lets it vary.
3. Paths and addresses are judged in every argument, even in one that may vary.

| File | Job |
|---|---|
| `usual.py` | Reads the tools of coding agents, which `table.py` lists, as reading, editing or a fetch |
| `lookup.py` | Reads a tool that its host says is read-only, as one entry |
| `general.py` | Reads any other tool, with its values pinned unless `declarations.py` gives them a role |
| `intent.py` | Says whether a call is harmless or dangerous, by `naming.py` and its `vocabulary.py` |
| `arguments.py`, `values.py`, `paths.py` | Read the arguments for all of them |
"""

from .arguments import MORE_WORDS, commands, refusal_of, strings
from .declarations import Declarations
from .reader import ToolReader, names
from .table import PATCHERS, SHELLS, is_inert

__all__ = [
    "MORE_WORDS",
    "PATCHERS",
    "SHELLS",
    "Declarations",
    "ToolReader",
    "commands",
    "is_inert",
    "names",
    "refusal_of",
    "strings",
]
