"""Every preference that can be learned, with one record for each key, and the languages that it knows."""

import pickle
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct

from .errors import HabitusError

# T0 is only recorded. T1 may reach the overlay. T2 needs the owner's approval. T3 is refused.
Tier = Literal["T0", "T1", "T2", "T3"]

LANGUAGE = "response.language"
VERBOSITY = "response.verbosity"
TONE, EMOJI, COMMENTS = "response.tone", "response.emoji", "code.comments"
FEEDBACK = "feedback.response"
AUTO = "auto"  # as a language: that of each message
PROMOTABLE = ("memory.retention", "long-term")

# Each language has one folder of data, named by its tag.
LANGUAGE_FOLDERS = Path(__file__).with_name("languages")
LANGUAGES = tuple(sorted(file.parent.name for file in LANGUAGE_FOLDERS.glob("*/texts.toml")))
# CLDR names the two kinds of written Chinese by their script, and not by a region.
_CLDR = {"zh-CN": "zh_Hans", "zh-TW": "zh_Hant"}


@cache
def cldr_language_names(locale: str) -> Mapping[str, str]:
    """Return what one CLDR locale without a parent calls each language, by the language's code.

    It reads Babel's file for the locale. `babel.Locale` would first merge all of that file with the root
    locale's, which is slow, and `localedata.load` without the merge would spoil Babel's cache for the host.
    """
    from babel import localedata  # It is slow to import, and most commands name no language.

    with open(localedata.resolve_locale_filename(locale), "rb") as file:
        return dict(pickle.load(file)["languages"])


def language_name(tag: str, reader: str = "en") -> str:
    """Return the name of a language, as it is written in the language `reader`."""
    locale = "zh" if reader == "zh-CN" else _CLDR.get(reader, reader)
    return cldr_language_names(locale)[_CLDR.get(tag, tag)]


class Entry(Struct, frozen=True):
    """The record of one key.

    Attributes:
        sentences: Its values, each with its line in the overlay. Outside T1 the lines are empty.
        alias: Its short name, for commands.
        habit: Whether it is about how to work. People ask for those in passing, and again and again.
        kept: The values that tool calls are held to, once the owner has chosen them.
        includes: For a value that asks for all that some others do, those others.
        replaceable: Whether a host may declare a key of this name, which then takes its place.
    """

    tier: Tier
    sentences: Mapping[str, str]
    alias: str | None = None
    habit: bool = False
    kept: tuple[str, ...] = ()
    includes: Mapping[str, tuple[str, ...]] = {}
    replaceable: bool = False


def _style(alias: str, sentences: Mapping[str, str], *, replaceable: bool = False) -> Entry:
    """Return the record of a T1 key about how answers should read."""
    return Entry("T1", sentences, alias, replaceable=replaceable)


def _habit(
    alias: str,
    sentences: Mapping[str, str],
    *,
    kept: tuple[str, ...] = (),
    includes: Mapping[str, tuple[str, ...]] | None = None,
) -> Entry:
    """Return the record of a T1 key about how to work. A host may replace any such key."""
    return Entry("T1", sentences, alias, habit=True, kept=kept, includes=includes or {}, replaceable=True)


def _package_managers(alias: str, ecosystem: str, *managers: str) -> Entry:
    """Return the record of the habit of using just one of an ecosystem's package managers."""
    sentence = "Use {} to install and add {} packages, and no other package manager."
    return _habit(alias, {name: sentence.format(name, ecosystem) for name in managers}, kept=managers)


def _unspoken(tier: Tier, values: str = "") -> Entry:
    """Return the record of a key that never reaches the overlay. `values` are separated by spaces."""
    return Entry(tier, dict.fromkeys(values.split(), ""))


KEYS: Mapping[str, Entry] = {
    VERBOSITY: _style(
        "verbosity",
        {
            "concise": "Be concise: answer in as few words as possible.",
            "balanced": "Aim for answers of medium length.",
            "detailed": "Give detailed answers. Write several paragraphs, with background and examples.",
        },
    ),
    "response.structure": _style(
        "structure",
        {
            "prose": "Write in paragraphs, and use lists sparingly.",
            "bullets": "Use bullet points where they make an answer easier to skim.",
            "mixed": "Use paragraphs or lists, whichever suits the content.",
        },
    ),
    LANGUAGE: _style(
        "language",
        {
            **dict.fromkeys(LANGUAGES, "Answer in {language}. Write the whole answer in {language}."),
            AUTO: "Answer each message in the language that it is written in.",
        },
    ),
    "response.explanation_depth": _style(
        "explanation",
        {
            "result-first": "Lead with the result, and give the reasons after it.",
            "balanced": "Show enough reasoning that the result can be checked.",
            "tutorial": "Teach step by step, explaining whatever may be new.",
        },
    ),
    "suggestion.frequency": _style(
        "suggestions",
        {
            "low": "Offer unrequested suggestions only rarely.",
            "normal": "Offer relevant suggestions as you usually would.",
        },
    ),
    "recommendation.ranking": _style(
        "ranking",
        {
            "recency": "Among equally good options, put the newer first.",
            "familiarity": "Among equally good options, put first those that the user knows.",
            "evidence": "Put first the option with the best evidence behind it.",
        },
    ),
    TONE: _style(
        "tone",
        {
            "direct": "Be direct: no flattery, preamble or apology.",
            "friendly": "Keep a warm and friendly tone.",
            "formal": "Keep a formal tone.",
        },
        replaceable=True,
    ),
    EMOJI: _style(
        "emoji", {"none": "Use no emoji.", "welcome": "Emoji are welcome where they fit."}, replaceable=True
    ),
    COMMENTS: _style(
        "comments",
        {
            "minimal": "In code, comment only what the code cannot say itself.",
            "thorough": "Comment code thoroughly.",
        },
        replaceable=True,
    ),
    "work.checks": _habit(
        "checks",
        {
            "before-done": "Run the project's tests and checks before you commit, push or call work done.",
            "quick-only": "Run only quick checks near your change, and the full suite only when asked.",
        },
        kept=("before-done",),
    ),
    "work.tests": _habit(
        "tests",
        {
            "with-change": "Add or update tests with each change of behavior.",
            "test-first": "Write a failing test first, then the code that makes it pass.",
            "on-request": "Write new tests only when asked.",
        },
        includes={"test-first": ("with-change",)},
    ),
    "work.docs": _habit(
        "docs",
        {
            "docs": "Update the documentation with each change that affects it.",
            "changelog": "Add a changelog entry for each change that users would notice.",
            "both": "Update the documentation and the changelog with each change that affects them.",
        },
        includes={"both": ("docs", "changelog")},
    ),
    "work.autonomy": _habit(
        "autonomy",
        {
            "discuss-first": "Say what you plan, and wait for agreement before you edit.",
            "proceed": "Carry a task through without pausing to ask whether to go on.",
        },
    ),
    "work.delegation": _habit(
        "delegation",
        {
            "prefer": "Hand work that can be split off to subagents.",
            "avoid": "Do the work yourself, without subagents.",
        },
    ),
    "work.scope": _habit("scope", {"minimal": "Make the smallest change that does what was asked."}),
    "code.reuse": _habit(
        "reuse", {"existing-first": "Look for existing code and patterns to reuse before you write new ones."}
    ),
    "git.branching": _habit(
        "branching",
        {
            "new-branch": "Work on a new branch, and do not commit on the default branch.",
            "worktree": "Work in a separate git worktree, and do not commit on the default branch.",
            "current": "Stay on the current branch, and create another only when asked.",
        },
        kept=("new-branch", "worktree"),
        includes={"worktree": ("new-branch",)},
    ),
    "git.commits": _habit(
        "commits",
        {
            "when-asked": "Commit or push only when asked.",
            "after-each-task": "Commit your work after each finished task.",
        },
        kept=("when-asked",),
    ),
    "git.message": _habit(
        "message",
        {
            "conventional": "Write commit messages as Conventional Commits, such as `fix: ...`.",
            "plain": "Write plain commit messages, with no type prefix.",
        },
    ),
    "git.attribution": _habit(
        "attribution",
        {"none": "Put no AI co-author line or other AI credit in commits or pull requests."},
        kept=("none",),
    ),
    "tools.js_packages": _package_managers("js-packages", "JavaScript", "npm", "pnpm", "yarn", "bun"),
    "tools.python_packages": _package_managers("python-packages", "Python", "uv", "pip", "poetry"),
    FEEDBACK: _unspoken(
        "T0", "helpful not-helpful too-long too-short wrong-format wrong-action unwanted-reminder"
    ),
    "interaction.response": _unspoken("T0", "acknowledged ignored retried corrected"),
    "memory.retention": _unspoken("T2", "session-only long-term"),
    "automation.notification_time": _unspoken("T2", "fixed learned"),
    "external.commitments": _unspoken("T2", "approval-required preauthorized"),
    "provider.data_boundary": _unspoken("T2", "local-only configured-provider"),
    "budget.strategy": _unspoken("T2", "fixed adaptive"),
    "policy.approval_boundary": _unspoken("T3"),
    "credentials.access": _unspoken("T3"),
    "safety.risk_catalog": _unspoken("T3"),
    "destructive.defaults": _unspoken("T3"),
}
ALIASES = {entry.alias: key for key, entry in KEYS.items() if entry.alias}
HABITS = tuple(key for key, entry in KEYS.items() if entry.habit)

_KEY = re.compile(r"[a-z][a-z0-9_]{0,31}\.[a-z][a-z0-9_]{0,31}")
_VALUE = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}")
_SENTENCE = re.compile(r"[^<>\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]{1,200}")
_MAX_HOST_KEYS = _MAX_HOST_VALUES = 32


class Catalog:
    """The built-in keys, and the T1 keys that a host adds or replaces as key -> value -> sentence."""

    def __init__(self, host_keys: Mapping[str, Mapping[str, str]] | None = None) -> None:
        self.entries = dict(KEYS)
        self.hosted = frozenset(host_keys or ())
        if len(self.hosted) > _MAX_HOST_KEYS:
            raise HabitusError("invalid-input", f"a host may add at most {_MAX_HOST_KEYS} keys")
        for key, sentences in (host_keys or {}).items():
            self._add(key, sentences)

    def _add(self, key: str, sentences: Mapping[str, str]) -> None:
        """Add one of the host's keys, or refuse it with the reason."""
        if not _KEY.fullmatch(key):
            problem = "must look like group.name, in lower case"
        elif key in KEYS and not KEYS[key].replaceable:
            problem = "is built in, and cannot be changed"
        elif not 0 < len(sentences) <= _MAX_HOST_VALUES or not all(map(_VALUE.fullmatch, sentences)):
            problem = f"needs 1 to {_MAX_HOST_VALUES} values, each a short lower-case word"
        elif not all(map(_SENTENCE.fullmatch, sentences.values())):
            problem = "needs sentences of one line and at most 200 characters, without < or >"
        else:
            self.entries[key] = Entry("T1", dict(sentences))
            return
        raise HabitusError("invalid-input", f"the host key {key!r} {problem}")

    def tier(self, key: str) -> Tier | None:
        """Return the key's tier, or None for a key that is unknown."""
        entry = self.entries.get(key)
        return entry.tier if entry else None

    def speaks(self, key: str, value: str) -> bool:
        """Return whether the overlay has a line for this value: it is T1, and is still declared."""
        entry = self.entries.get(key)
        return entry is not None and bool(entry.sentences.get(value))

    def sentence(self, key: str, value: str) -> str:
        """Return the overlay's line for a value that the catalog `speaks`."""
        line = self.entries[key].sentences[value]
        return line.format(language=language_name(value)) if key == LANGUAGE and value != AUTO else line

    def is_habit(self, key: str) -> bool:
        """Return whether the key is a built-in working habit. One that the host has replaced is not."""
        return key in self.entries and self.entries[key].habit

    def is_kept(self, key: str, value: str) -> bool:
        """Return whether tool calls are held to this value, once the owner has chosen it."""
        return key in self.entries and value in self.entries[key].kept

    def beside(self, key: str, wanted: str, chosen: str | None) -> str:
        """Return the value that includes both what an owner now wants and what they chose before.

        If the key has no such value, return `wanted`.
        """
        for value, included in self.entries[key].includes.items():
            if chosen != wanted and {wanted, chosen} <= {value, *included}:
                return value
        return wanted

    def keys(self, *tiers: Tier) -> list[str]:
        """Return the keys of these tiers, sorted."""
        return sorted(key for key, entry in self.entries.items() if entry.tier in tiers)

    def require(self, key: str, value: str) -> None:
        """Refuse a key and value that cannot be evidence.

        The error quotes neither unless the catalog knows it, since either may be chat text.
        """
        entry = self.entries.get(key) if isinstance(key, str) else None
        if entry is None:
            known = ", ".join(self.keys("T0", "T1", "T2"))
            raise HabitusError("invalid-input", f"unknown preference key; the keys are {known}")
        if entry.tier == "T3":
            raise HabitusError("forbidden-tier", f"{key} is a safety setting (T3), and is never learned")
        if not isinstance(value, str) or value not in entry.sentences:
            known = ", ".join(entry.sentences)
            raise HabitusError("invalid-input", f"unknown value for {key}; the values are {known}")
