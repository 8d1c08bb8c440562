"""The hard denies that depend on paths or on a pipeline. Those that a name decides are in `hazards`."""

import os
import re
from collections.abc import Sequence

from .findings import pieces
from .hazards import REMOVERS, SENDERS, SHELLS, runs_inline
from .matching import program_name
from .places import Places, within
from .sensitive import is_credential, is_system

_HOME = re.compile(r"^\$(?:HOME\b|\{HOME\}|env:USERPROFILE\b)", re.IGNORECASE)
_TOP_FOLDERS = frozenset({"/home", "/users", "/root", "/var", "/opt", "/srv", "/dev"})
# With these a client uses or saves the file, and does not send it.
_LOCAL_FLAGS = frozenset(
    {"--cacert", "--cert", "-E", "--key", "--netrc-file", "-o", "--output", "-O", "-OutFile"}
    | {"--ca-certificate", "--certificate", "--private-key", "--output-document"}
)


def destroys(name: str, words: Sequence[str], folder: str, places: Places) -> bool:
    """Whether it removes the root, the home, a system folder, outside credentials or Habitus's files."""
    if name not in REMOVERS:
        return False
    home = os.path.expanduser("~")
    for word in words:
        if word.startswith("-") or not word:
            continue
        target = _HOME.sub("~", word)
        if target == "*" or target.endswith("/*"):
            target = target[:-1] or "."
        if "$" in target or "`" in target:
            continue
        place = places.find(target, folder)
        path = place.written  # Removing a symlink leaves its target alone.
        if within(home, path) or path.lower() in _TOP_FOLDERS:
            return True
        if places.is_ours(place) and place.path == path:
            return True
        if not (places.inside(path) or places.inside(place.path)) and (
            is_system(path) or is_credential(path)
        ):
            return True
    return False


def pipeline_harm(pipeline: Sequence[Sequence[str]], inputs: Sequence[Sequence[str]]) -> str | None:
    """Why the pipeline is hard denied. `inputs` has the files that each command is fed with `<`."""
    names = [program_name(argv[0]) if argv else "" for argv in pipeline]
    senders = [at for at, name in enumerate(names) if name in SENDERS]
    for at in range(senders[-1] + 1 if senders else 0):
        words = (*pipeline[at][1:], *inputs[at])
        for previous, word in zip(("", *words), words, strict=False):
            local = names[at] in SENDERS and (
                previous in _LOCAL_FLAGS or word.partition("=")[0] in _LOCAL_FLAGS
            )
            if not local and ("://" not in word or "$(" in word) and any(map(is_credential, pieces(word))):
                return "sends a credential over the network"
    if "base64" in names[:-1] and (names[-1] in SHELLS or runs_inline(names[-1], pipeline[-1][1:])):
        return "runs an encoded program"
    return None
