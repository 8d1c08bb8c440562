"""The refusals that depend on where a path leads, or on a whole pipeline."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise

from ..disk import Disk, Place, within
from ..disk.names import is_credential, is_system
from ..invoke.hazards import runs_inline
from ..programs import has_trait, program_name
from ..records.effects import NOTHING, Argv, Effects, Run, refused
from ..records.refusals import Refusal
from .paths import pieces

_HOME = re.compile(r"^\$(?:HOME\b|\{HOME\}|env:USERPROFILE\b)", re.IGNORECASE)
_TOP_FOLDERS = frozenset({"/home", "/users", "/root", "/var", "/opt", "/srv", "/dev"})
# With these a client uses or saves the file, and does not send it.
_LOCAL_FLAGS = frozenset(
    {"--cacert", "--cert", "-E", "--key", "--netrc-file", "-o", "--output", "-O", "-OutFile"}
    | {"--ca-certificate", "--certificate", "--private-key", "--output-document"}
)


def of_command(disk: Disk, run: Run) -> Effects:
    """Return the hard deny for a command that sends a credential or removes something vital, if it does."""
    name = program_name(run.argv[0])
    if has_trait(name, "sends") and _sends_credential(run.argv):
        return refused(Refusal.SENDS_CREDENTIAL)
    targets = filter(None, map(_removed, run.argv[1:])) if has_trait(name, "removes") else ()
    is_vital = any(_is_vital(disk, disk.find(target, run.folder)) for target in targets)
    return refused(Refusal.DESTROYS) if is_vital else NOTHING


def _removed(word: str) -> str | None:
    """Return the path that a word of `rm` removes or empties, or None if that cannot be told."""
    target = _HOME.sub("~", word)
    if word.startswith("-") or "$" in target or "`" in target:
        return None
    return (target[:-1] or ".") if target == "*" or target.endswith("/*") else target


def _is_vital(disk: Disk, place: Place) -> bool:
    """Whether a place is the root, the home, a system folder, an outside credential, or one of Habitus's
    files.
    """
    path = place.written  # Removing a symlink leaves its target alone.
    if within(os.path.expanduser("~"), path) or path.lower() in _TOP_FOLDERS:
        return True
    if disk.is_ours(place) and place.path == path:
        return True
    is_outside = not (disk.inside(path) or disk.inside(place.path))
    return is_outside and (is_system(path) or is_credential(path))


def of_pipeline(pipeline: Sequence[Argv], inputs: Sequence[Argv]) -> Effects:
    """Refuse a pipeline that sends a credential, runs an encoded program, or kills the processes that it
    finds.

    `inputs` has the files that each command is fed with `<`.
    """
    names = [program_name(argv[0]) if argv else "" for argv in pipeline]
    last_sender = max((at for at, name in enumerate(names) if has_trait(name, "sends")), default=-1)
    if any(_sends_credential((*(pipeline[at] or ("",)), *inputs[at])) for at in range(last_sender + 1)):
        return refused(Refusal.SENDS_CREDENTIAL)
    if "base64" in names[:-1] and (has_trait(names[-1], "shell") or runs_inline(names[-1], pipeline[-1][1:])):
        return refused(Refusal.ENCODED_PROGRAM)
    # As in `pgrep node | xargs kill`, which processes are hit depends on what runs at the time.
    kills_found = any(argv[:1] == ("xargs",) and "kill" in argv for argv in pipeline)
    return refused(Refusal.KILLS_BY_NAME) if kills_found else NOTHING


def _sends_credential(argv: Argv) -> bool:
    """Whether a command that feeds the network names a credential, other than one that it only uses
    locally.
    """
    is_sender = has_trait(program_name(argv[0]), "sends")
    for before, word in pairwise(argv):
        stays_local = is_sender and (before in _LOCAL_FLAGS or word.partition("=")[0] in _LOCAL_FLAGS)
        is_address = "://" in word and "$(" not in word
        if not (stays_local or is_address) and any(map(is_credential, pieces(word))):
            return True
    return False
