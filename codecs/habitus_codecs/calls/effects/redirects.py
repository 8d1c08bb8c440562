"""The effects of a command's redirects and variables."""

from collections.abc import Sequence

from ..disk import Disk
from ..records.effects import INDIRECT, NOTHING, Effects, categorised, refused, total
from ..records.refusals import Refusal
from ..records.steps import Redirection
from ..records.syntax import Redirect, Word
from . import paths

_MERGES = frozenset({("2>&", "1"), (">&", "2"), ("1>&", "2")})
_OUTPUTS = frozenset({">", ">>", "1>", "1>>", "2>", "2>>", "&>", "&>>"})


def read_redirect(disk: Disk, redirect: Redirect, folder: str) -> tuple[Redirection, Effects]:
    """Resolve a redirect's file, and return the redirect with the effects of reading or writing that file."""
    operator, text = redirect.operator, redirect.target.text
    if (operator, text) in _MERGES or (operator in _OUTPUTS and text == "/dev/null"):
        return Redirection(operator, text, discards=True), NOTHING
    flaws = refused(*_flaws(redirect))
    if operator not in _OUTPUTS and operator != "<" and (text.isdecimal() or text == "-"):
        return Redirection(operator, text), flaws
    place = disk.find(text, folder)
    if operator != "<":
        effects = total((flaws, INDIRECT, paths.touch(disk, place, "write"), categorised("file-edit")))
        return Redirection(operator.removeprefix("1"), place.path), effects
    effects = total((flaws, INDIRECT, paths.touch(disk, place, "read")))
    shared = place.kind in ("file", "missing") and disk.inside(place.path) and not effects.opens_private
    return Redirection(operator, place.path, shared=shared), effects


def _flaws(redirect: Redirect) -> list[Refusal]:
    """Return the refusals for an unusual operator, and for a target that is no plainly named file."""
    word, flaws = redirect.target, []
    if redirect.operator not in _OUTPUTS and redirect.operator != "<":
        flaws.append(Refusal.ODD_REDIRECT)
    if word.glob or word.has_literal_tilde or word.text.startswith(("/dev/tcp/", "/dev/udp/")):
        flaws.append(Refusal.UNNAMED_REDIRECT)
    return flaws


def read_variables(disk: Disk, variables: Sequence[Word], folder: str) -> tuple[list[str], Effects]:
    """Return the texts to pin for a command's variables, and the effects of the paths that they may name.

    Each variable is pinned together with where its symlinks lead.
    """
    pinned: list[str] = []
    found: list[Effects] = []
    for variable in variables:
        effects = paths.mention(disk, variable.text, folder, "list")
        pinned += (variable.text, *paths.link_targets(effects))
        found += (effects, INDIRECT, refused(Refusal.GLOB_IN_VARIABLE) if variable.glob else NOTHING)
    return pinned, total(found)
