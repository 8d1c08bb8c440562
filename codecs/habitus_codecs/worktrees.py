"""Which checkout a linked git worktree belongs to. It shares that checkout's approvals and preferences.

This stands apart from `calls/`, because every handle asks, and most never read a call.
"""

import os
import stat

MAX_POINTER = 4096


def main_checkout(workspace: str) -> str | None:
    """Return the resolved main checkout, if the workspace is the top of a linked worktree. It never raises.

    Anyone can write a `.git` file, so that file counts only if the repository's own files point back at it.
    """
    if not os.path.isabs(workspace) or (store := _pointer(f"{workspace}/.git", "gitdir: ")) is None:
        return None
    top = os.path.realpath(workspace)
    main, found, name = store.rpartition("/.git/worktrees/")
    if not (main and found) or "/" in name or f"{main}/".startswith(f"{top}/"):
        return None
    points_back = _pointer(f"{store}/gitdir") == f"{top}/.git"
    return main if points_back and _pointer(f"{store}/commondir") == f"{main}/.git" else None


def _pointer(file: str, prefix: str = "") -> str | None:
    """Return the resolved path that a file holds after the prefix, or None if it is no such regular file."""
    try:
        if not stat.S_ISREG(os.lstat(file).st_mode):
            return None
        with open(file, "rb") as opened:
            text = os.fsdecode(opened.read(MAX_POINTER)).removeprefix("\ufeff").rstrip("\r\n")
        target = os.path.join(os.path.dirname(file), text.removeprefix(prefix))
        return os.path.realpath(target) if text and text.startswith(prefix) else None
    except (OSError, ValueError):
        return None
