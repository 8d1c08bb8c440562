"""What one word adds to a signature, and its effects. It is pinned unless its role lets it vary."""

import re

from msgspec.structs import replace

from ..disk.globs import has_wildcard
from ..disk.names import is_control, is_credential, is_obscure, may_be_secret
from ..invoke.options import COUNT
from ..programs.github import USUAL_FORMS
from ..records.effects import NOTHING, Access, Effects, categorised, refused
from ..records.program import Role
from ..records.refusals import Refusal
from ..records.signature import is_plain
from ..records.steps import Value
from ..records.syntax import Word
from . import paths
from .operands import ACCESS, Context, expand, read_path

_PINNED_ROLES = ("word", "query", "target", "branch", "repository", "endpoint", "method", "header")
_PROSE_OR_ATTRIBUTE = re.compile(r"\s|^\w[\w.\\]*\.(?:env|key)$")
# A test filter that leaves tests out, or that is empty, may be all that keeps a dangerous test from running.
_NEGATED = re.compile(r"\bnot\b|!|\[\^|^\s*$|^[~-]")
# In another form these may pick a folder or a class that holds another suite.
_SAME_SUITE: dict[Role, re.Pattern[str]] = {
    "pattern": re.compile(r"[\w-]+(?:\\?\.[\w-]+)+"),
    "class": re.compile(r"(?P<package>(?:[a-z]\w*\.)*)\w*Test(?:s|Case)?(?:[#.][\w*+]+)?"),
}


def read_value(context: Context, role: Role, word: Word) -> Value:
    """Return what a word with this role adds to the signature, with its effects."""
    if role in ACCESS:
        return read_path(context, role, word)
    value = _pinned(context, role, word) if role in _PINNED_ROLES else _free(context, role, word)
    if context.usage.sort == "github" and role in USUAL_FORMS:
        return replace(value, local=value.local and USUAL_FORMS[role].fullmatch(word.text) is not None)
    return value


def mention(context: Context, word: Word, access: Access = "use") -> Value:
    """Return the value of a word whose meaning is not known.

    It is pinned together with wherever it may lead.
    """
    is_query = not word.glob and any(word is query for query in context.queries)
    effects = NOTHING if is_query else paths.mention(context.disk, word.text, context.folder, access)
    links = paths.link_targets(effects)
    if word.glob:
        matches, of_glob = expand(context, word.text, access)
        effects, links = effects + of_glob, [*links, *(place.path for place in matches)]
    identity = (word.text, word.glob, word.has_literal_tilde)
    return Value("<value>", identity, effects=effects, links=tuple(links), local=not word.glob)


def _pinned(context: Context, role: Role, word: Word) -> Value:
    """Return the value of a word whose role does not let it vary. Only a query that just prints is free.

    Where git expects a branch, an existing file or a glob makes it overwrite files, which counts as deleting.
    """
    text, usage = word.text, context.usage
    if role == "query" and not word.glob and usage.pure and usage.pure.fullmatch(text):
        return Value("<text>", text, varies=True)
    if role == "target" and is_plain(text):
        return _target(context, word)
    value = mention(context, word, "list" if usage.category == "read-only" else "use")
    if role == "branch" and (has_wildcard(text) or context.disk.find(text, context.there).kind != "missing"):
        return replace(value, effects=value.effects + categorised("delete"))
    return replace(value, local=False) if role == "query" else value


def _target(context: Context, word: Word) -> Value:
    """Return the value of a task's plain name, which the skeleton shows.

    `make docs` does not name the directory `docs`, but a name with a dot in it may be a file.
    """
    if "." in word.text or is_credential(word.text):
        return replace(mention(context, word), shown=word.text, identity=word.text, hidden=False)
    return Value(word.text, word.text, hidden=False, effects=paths.controls(word.text))


def _free(context: Context, role: Role, word: Word) -> Value:
    """Return the value of a count, a pattern or a message, all of which usually vary."""
    if role == "count":
        value = Value("<count>", word.text, varies=COUNT.fullmatch(word.text) is not None)
    elif role == "lines":
        value = Value("<lines>", word.text, varies=True)
    else:
        value = _text(context, role, word)
    if not word.glob:
        return value
    # Its matches would become more operands.
    matches, effects = expand(context, word.text, "read")
    return replace(
        value, effects=value.effects + effects, links=tuple(place.path for place in matches), pins_all=True
    )


def _text(context: Context, role: Role, word: Word) -> Value:
    """Return the value of a pattern or a message.

    It varies, unless it may pick private files, leave tests out, or pick another suite of tests.
    """
    text, identity = word.text, (word.text, word.glob)
    if is_credential(text) and not _PROSE_OR_ATTRIBUTE.search(text):
        return Value("<text>", identity, varies=True, effects=refused(Refusal.SENSITIVE))
    if role == "filter" and not text.startswith("!"):
        effects = _of_filter(context, text)
        if is_obscure(text):
            return Value("<value>", identity, effects=effects, local=False)
        return Value("<text>", identity, varies="{" not in text, effects=effects)
    is_negated = context.is_check and _NEGATED.search(text) is not None
    if role not in _SAME_SUITE:
        return Value("<text>", identity, varies=not is_negated)
    found = _SAME_SUITE[role].fullmatch(text)
    return Value(
        "<text>",
        identity,
        varies=found is not None,
        scope=found.groupdict().get("package") if found else None,
    )


def _of_filter(context: Context, glob: str) -> Effects:
    """Refuse a glob that picks the files to search, if it may pick a sensitive one."""
    is_sensitive = may_be_secret(f"/{glob}") or is_control(f"/{glob}")
    return paths.glob(context.disk, glob) + (refused(Refusal.SENSITIVE) if is_sensitive else NOTHING)
