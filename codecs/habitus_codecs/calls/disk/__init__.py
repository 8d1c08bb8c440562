"""Every look at the disk that reading a call takes.

The rest of `calls/` asks one `Disk`, and gets frozen answers. These hold throughout:

- No process is started, and nothing is written.
- All work is counted. Past a limit the answer says so, and is never a guess.
- On the event loop, a `Disk` raises `SlowError` before it does much, and never walks a tree.
- What cannot be read is taken to be private, changed or dangerous.
- A database is never opened, since closing it would drop the locks that this process holds on it.

Start at `disk.py`. The modules, from the bottom up, are:

    names, globs, secrets, recipes   pure rules about names and text
    files                            the system calls, and their budgets
    git/                             git's own files
    project, search                  what git ignores, and what a search opens
    sharing, changes                 what reading covers, and what git would print, stage or commit
    state, tasks                     digests of the project, and of one task's definition
    steering, editing                what the editing entry covers
    disk                             the interface
"""

from .disk import Checkout, Disk
from .editing import MAGE_TAG
from .files import MAX_WALKED, STREAMS, Place, Protected, SlowError, within
from .search import EVERYTHING, Reach
from .sharing import Sharing
from .state import Digest
from .tasks import Definition

__all__ = [
    "EVERYTHING",
    "MAGE_TAG",
    "MAX_WALKED",
    "STREAMS",
    "Checkout",
    "Definition",
    "Digest",
    "Disk",
    "Place",
    "Protected",
    "Reach",
    "Sharing",
    "SlowError",
    "within",
]
