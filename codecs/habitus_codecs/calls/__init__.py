"""Read a tool call, and say which approvals may release it.

A call passes one way through these folders. Each step hands the next a frozen record from `records/`.

    parse/     text -> commands and words, by a small grammar that is tested against bash
    invoke/    words -> an `Invocation`: which program, verb, flags and operands, past any wrapper
    effects/   an invocation and the disk -> `Effects`: the paths that it touches, and what else it does
    assess/    effects -> a category, a risk, a static verdict, and why it is never learned
    sign/      all of that -> `Draft`s, one for each entry, and then their keys

    programs/  the one table, with a record for each program. Add a program there and nowhere else
    tools/     calls that are not shell lines, which go straight from their arguments to effects and a draft
    disk/      the only code that looks at the file system, within a budget for each call

Start at `reader.py`, which runs the steps, through `shell_tool.py` and `shell.py` for a shell line.
These invariants hold:

1. In doubt, ask. A value is pinned into the key unless the table says that it is harmless to vary.
2. A release rests on a fact that was looked up, or on a list of what is harmless. The lists of dangerous
   names are only a second guard.
3. There is one engine. Narrow signatures and a strict shell only refuse more lines and merge fewer entries.
4. No argument value leaves this package, except as part of a keyed digest or as one of the few values that
   `Coverage.shown` may hold.
5. Nothing is run, and no path is remembered between calls. Only what was parsed from a file is kept, until
   that file changes.

A value is *pinned* if it may not vary: it goes into the key, so a call with another value is another action.
A function named `of_x` returns what x contributes, which in `effects/` is the effects of x.
"""

from ..call import Call
from .reader import CallReader
from .redaction import redact
from .tools import refusal_of as flaw

__all__ = ["Call", "CallReader", "flaw", "redact"]
