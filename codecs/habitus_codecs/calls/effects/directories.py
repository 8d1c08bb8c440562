"""Follow a line's `cd`. Where one may have failed, the later commands may run in either directory."""

import os
from collections.abc import Sequence

from ..disk import Disk
from ..records.effects import Effects, Run, refused, total
from ..records.refusals import Refusal
from ..records.steps import Segment
from ..records.syntax import Command, Word
from . import paths

MAX_FOLDERS = 4
_MAX_LOOK_AHEAD = 512

# Each directory that the shell may be in, from its spelling to where that resolves.
Folders = dict[str, str]


def change_directory(
    disk: Disk, commands: Sequence[Command], at: int, before: Folders
) -> tuple[Segment, Folders]:
    """Read the `cd` at this position. Return its segment, and where the shell may be afterwards."""
    command = commands[at]
    target = command.words[-1].text if len(command.words) > 1 else "~"
    found = [Effects(runs=(Run(("cd", target), next(iter(before.values()))),))]
    if not _is_named(command.words[1:]):
        found.append(refused(Refusal.UNNAMED_FOLDER))
    reached: Folders = {}
    for spelled, folder in before.items():
        logical = os.path.normpath(os.path.join(spelled, os.path.expanduser(target.replace("\0", ""))))
        reached[logical], entered = paths.enter(disk, logical)
        found += (entered, Effects(moves=reached[logical] != folder))
        # bash takes `..` off the spelling, and falls back to following the links.
        if ".." in target and reached[logical] != disk.find(target, folder).path:
            found.append(refused(Refusal.CLIMBS_LINK))
    after = reached if _surely_moves(disk, commands, at, reached) else before | reached
    if len(after) > MAX_FOLDERS:
        after = reached
        found.append(refused(Refusal.TOO_MANY_FOLDERS))
    segment = Segment(
        command=command,
        folders=tuple(before.values()),
        effects=total(found),
        is_cd=True,
        moves_to=tuple(reached.values()),
    )
    return segment, after


def _is_named(words: Sequence[Word]) -> bool:
    """Whether the words after `cd` are one literal directory, and not a glob, `-` or nothing."""
    if len(words) != 1:
        return False
    return not (words[0].glob or words[0].has_literal_tilde or words[0].text[:1] in "-+")


def _surely_moves(disk: Disk, commands: Sequence[Command], at: int, reached: Folders) -> bool:
    """Whether all later commands run in the new directory: the `cd` cannot fail, or its failure
    stops them.
    """
    operator_before = commands[at - 1].then if at else ";"
    if operator_before not in (";", "&&") or commands[at].then not in ("&&", ";", ""):
        return False
    if all(later.then in ("&&", "|", "") for later in commands[at : at + _MAX_LOOK_AHEAD]):
        return True
    return at == 0 and all(map(disk.can_enter, reached.values()))
