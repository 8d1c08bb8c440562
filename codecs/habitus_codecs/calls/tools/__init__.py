"""Every call that is not a shell line. `ToolReader` turns one into a `Draft`, in one of three ways.

| File | Job |
|---|---|
| `usual.py` | Reads the tools of coding agents, which `table.py` lists, as reading, editing or a fetch |
| `lookup.py` | Reads a tool that its host says is read-only, as one entry |
| `general.py` | Reads any other tool, with its values pinned unless `declarations.py` gives them a role |
| `intent.py` | Says whether a call sends, pays, deletes or unlocks, by `naming.py` and its `vocabulary.py` |
| `arguments.py`, `values.py`, `paths.py` | Read the arguments for all of them |
"""

from ..sites import site_of
from .arguments import commands, refusal_of, strings
from .declarations import Declarations
from .reader import ToolReader, names
from .table import PATCHERS, SHELLS, is_inert

__all__ = [
    "PATCHERS",
    "SHELLS",
    "Declarations",
    "ToolReader",
    "commands",
    "is_inert",
    "names",
    "refusal_of",
    "site_of",
    "strings",
]
