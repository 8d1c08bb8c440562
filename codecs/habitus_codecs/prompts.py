"""Words for a prompt: why a call is asked about, and what its entry would release."""

from collections.abc import Sequence

from .call import Coverage
from .wording import say_from, template


def reason(name: str, language: str, /, **fields: object) -> str:
    """Return the reason for a verdict that has this name, with its fields filled in."""
    return say_from("approvals", "reason", name, language, **fields)


def translated(english: str | None, language: str) -> str:
    """Translate a reason that the call reader or a rule gave. It stays English if the language lacks it."""
    return template("approvals", "english", english or "", language) or english or ""


def frame(name: str, language: str, /, **fields: object) -> str:
    """Return the phrase with this name that joins or wraps other words, with its fields filled in."""
    return say_from("approvals", "frame", name, language, **fields)


def _list(section: str, names: Sequence[str], language: str) -> str:
    """Word each name from this section of the language's file, and join the words with its "and"."""
    return frame("and", language).join(say_from("approvals", section, name, language) for name in names)


def with_shown(what: str, coverage: Coverage, language: str) -> str:
    """Return the phrase `what`, followed by any values that the coverage shows, such as a branch."""
    if not coverage.shown:
        return what
    values = [
        frame("value", language, label=template("approvals", "label", label, language) or label, value=value)
        for label, value in coverage.shown
    ]
    return frame("shown", language, what=what, values=frame("comma", language).join(values))


def covers(coverage: Coverage, language: str, *, always: bool = False, skeleton: str = "") -> str:
    """Word what an entry releases, as a phrase. With `always`, a task is not tied to the project's state.

    The entry's `skeleton` tells whether it has arguments that were not stored. Without it, the entry for
    `npm install lodash` would read as covering a bare `npm install`.
    """
    what = with_shown(
        say_from("approvals", "what", coverage.what, language, name=coverage.name), coverage, language
    )
    if coverage.what not in ("call", "check", "task"):
        return what
    if coverage.varies:
        what = frame("varies", language, what=what, varies=_list("varies", coverage.varies, language))
    elif coverage.what == "call":
        has_unstored_arguments = skeleton.count("<") > len(coverage.shown)
        what = frame("unstored" if has_unstored_arguments else "exact", language, what=what)
    if coverage.only:
        what = frame("only", language, what=what, only=_list("only", coverage.only, language))
    if coverage.what == "call":
        return what
    return frame("task-always" if always and coverage.what == "task" else coverage.what, language, what=what)
