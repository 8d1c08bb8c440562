"""Turns a sentence into the roles of its words, by each language's `words.toml` and CLDR's names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property

from msgspec import Struct
from msgspec.structs import replace

from ..catalog import LANGUAGE
from .spelling import UNSPACED, meant, slips, units
from .tables import CHOICES, Choice, HostCues, by_value, language_names, listed, tables

_FORM = re.compile(r"\{(?:(\w*)>(\w*))?\}")
_KEY_LETTERS = 4  # of a word, to guess its language and to find its stems
_LABELS = frozenset(("me", "you", "same", "answers"))
_VERBAL = frozenset(("want", "use", "welcome", "no"))
_HIRAGANA = re.compile("[ぁ-ゟ]")
_THAI = re.compile("[ก-๎]")


class Token(Struct, frozen=True):
    """What a word or fixed phrase does in a request. One that no table knows has no roles."""

    roles: frozenset[str] = frozenset()
    wish: Choice | None = None  # what it names: "concise"
    gripe: Choice | None = None  # what a complaint about it asks for: "wordy"
    exact: bool = False  # listed in just this form, and sure enough for a lasting request
    borrowed: bool = False  # from English, into a sentence of another language


UNKNOWN = Token()
_NO_ROLES_YET = Token(exact=True)
PAUSE = Token(frozenset({"pause"}))
_FILLER = Token(frozenset({"filler"}))
_OTHER_LANGUAGE = Token(frozenset({"other-language"}))
_NUMBER = Token(frozenset({"filler", "number"}))
_PUNCTUATION = {",": PAUSE, ":": Token(frozenset({"pause", "colon"}))}


def _entries(rows: Iterable[tuple[str, Token]]) -> dict[str, Token]:
    """Index tokens by their spelling, in which a stem ends in "*".

    A word that stands in several rows has the roles of them all.
    """
    entries: dict[str, Token] = {}
    for entry, word in rows:
        german = entry.replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")
        for spelling in {entry, german}:
            key = " ".join(units(spelling)) + ("*" if entry.endswith("*") else "")
            known = entries.get(key, _NO_ROLES_YET)
            exact = known.exact and entry[-1] not in "*?"
            entries[key] = Token(
                known.roles | word.roles, known.wish or word.wish, known.gripe or word.gripe, exact
            )
    return entries


def _wish(choice: Choice, *roles: str) -> Token:
    """Return the token of a cue word that names this value."""
    return Token(frozenset({"cue", *roles}), wish=choice)


def _own_rows(tag: str) -> Iterator[tuple[str, Token]]:
    """Yield each entry of a language's `words.toml`, with what its row says of it."""
    table = tables("words")[tag]
    rows = [(row, Token(frozenset({role}))) for role, row in table["frame"].items()]
    rows += [(row, _wish(CHOICES[name])) for name, row in by_value(table["wish"])]
    rows += [(row, Token(frozenset({"cue"}), gripe=CHOICES[name])) for name, row in by_value(table["gripe"])]
    rows += [(row, _wish(CHOICES[name], "vague")) for name, row in by_value(table.get("vague", {}))]
    return ((entry, word) for row, word in rows for entry in listed(row))


@cache
def _own(tag: str) -> Mapping[str, Token]:
    """Return the entries of one language's `words.toml`, by spelling."""
    entries = _entries(_own_rows(tag))
    for key, word in entries.items():
        if " " in key and word.roles <= _LABELS:  # "I like" is still "like"
            roles = word.roles.union(*(entries.get(unit, UNKNOWN).roles & _VERBAL for unit in key.split()))
            entries[key] = replace(word, roles=roles, exact=False)
    return entries


def _named_rows(tag: str) -> Iterator[tuple[str, Token]]:
    """Yield each way in which a language says "in that language", for every language that CLDR names."""
    for form in listed(tables("words")[tag]["named"]):
        before, ending, changed, after = (part or "" for part in _FORM.split(form))
        roles = () if form == "{}" else ("framed",)
        for name, language in language_names(tag):
            if ending in name:
                inflected = re.sub(rf"{ending}(?= |$)", changed, name)
                yield before + inflected + after, _language(language, *roles)


def _language(tag: str | None, *roles: str) -> Token:
    """Return the token for a language's name. `tag` is None for a language that the catalog lacks."""
    return _wish((LANGUAGE, tag), *roles) if tag else _OTHER_LANGUAGE


@cache
def _names(tag: str) -> Mapping[str, Token]:
    """Return what one language calls the others: bare, and in each form that says "in that language"."""
    bare = ((name + "?", _language(language)) for name, language in language_names(tag))
    return _entries(bare) | _entries(_named_rows(tag))


def exact_words(tag: str) -> Iterator[tuple[str, Token]]:
    """Yield the entries that are sure enough for a lasting request, as spelled, with all their roles."""
    known = lexicon(tag, ()).entries
    for entry, _ in (*_own_rows(tag), *_named_rows(tag)):
        word = known.get(" ".join(units(entry)), UNKNOWN)
        if word.exact and entry[-1] not in "*?":
            yield entry, word


def _names_for_itself(tag: str) -> Mapping[str, Token]:
    """Return the entries by which a language's `words.toml` names that same language: "auf Deutsch"."""
    rows = tables("words")[tag]["wish"].get("language", {})
    own = [(row, _language(value)) for value, row in rows.items() if value[:2] == tag[:2]]
    return _entries((entry, word) for row, word in own for entry in listed(row))


@cache
def _borrowed() -> Mapping[str, Token]:
    """Return the entries that count in any language: English, and each language's name for itself."""
    entries = {key: word for tag in tables("words") for key, word in _names_for_itself(tag).items()}
    return {
        key: replace(word, exact=False, borrowed="cue" not in word.roles)
        for key, word in {**entries, **_names("en"), **_own("en")}.items()
    }


class Lexicon:
    """All the words that are known in a sentence of one language."""

    def __init__(self, tag: str, host: HostCues) -> None:
        self.tag = tag
        self.verb_last: bool = tables("words")[tag].get("verb_last", False)
        self._prefixes = listed(tables("words")[tag].get("prefixes", ""))
        self._endings = tuple(listed(tables("words")[tag].get("adjectives", "")))
        hosted = _entries((phrase, _wish(choice, "host")) for phrase, choice in host)
        names = _names(tag)
        own = {
            key: word
            for key, word in _own(tag).items()
            if not (word.wish and key in names and names[key].exact)
        }
        self.entries = {**_borrowed(), **names, **own, **hosted}
        self._openings = {key[: at + 1] for key in self.entries for at, c in enumerate(key) if c == " "}
        self._stems = _stems(self.entries)
        self._native = {**names, **own, **hosted}

    @cached_property
    def _slips(self) -> Mapping[str, str]:
        return {**_mistyped_english(), **_mistyped(self._native)}

    def read(self, sentence: list[str]) -> list[Token]:
        """Return the tokens of a sentence, after correcting words that look like typing slips."""
        words, unknown = self._scan(sentence)
        doubtful = [unit for unit in unknown if len(unit) >= 5] if len(unknown) <= 4 else []
        corrections = {unit: meant(unit, self._slips) for unit in doubtful}
        if not any(corrections.values()):
            return words
        return self.read_as_typed([corrections.get(unit) or unit for unit in sentence])

    def read_as_typed(self, sentence: list[str]) -> list[Token]:
        """Return the tokens of a sentence, with no correction of slips."""
        return self._scan(sentence)[0]

    def _scan(self, sentence: list[str]) -> tuple[list[Token], list[str]]:
        """Return the token of the longest entry at each place, and the spaced words that no entry matched."""
        words: list[Token] = []
        unknown = []
        at = run = 0
        while at < len(sentence):
            unit = sentence[at]
            length, word = self._longest(unit, sentence, at)
            for prefix in self._prefixes:
                if not length and unit.startswith(prefix):
                    length, word = self._longest(unit[len(prefix) :], sentence, at)
            at += length or 1
            if length:
                words.append(word)
                run = 0
            elif unit.isdigit():
                words.append(_NUMBER)
            elif len(unit) > 6 and unit.endswith(self._endings):
                words.append(_FILLER)
            elif not UNSPACED.match(unit):
                words.append(UNKNOWN)
                unknown.append(unit)
            elif not _HIRAGANA.match(unit):  # which spells grammar, and little else
                # Without spaces, a word is taken to be two characters, or four of Thai.
                if run % (4 if _THAI.match(unit) else 2) == 0:
                    words.append(UNKNOWN)
                run += 1
        return words, unknown

    def _longest(self, unit: str, sentence: list[str], at: int) -> tuple[int, Token]:
        """Return the length and the token of the longest entry that starts at `at`, or 0 if none does.

        `unit` stands for the word at that place, from which the caller may have taken a prefix.
        """
        if unit in _PUNCTUATION:
            return 1, _PUNCTUATION[unit]
        found, opening, length = (0, UNKNOWN), "", 1
        while True:
            word = self.entries.get(opening + unit)
            if word is not None:
                found = length, word
            else:
                for stem, stemmed in self._stems.get(opening + unit[:2], ()):
                    if unit.startswith(stem):
                        found = length, stemmed
                        break
            opening += unit + " "
            if at + length == len(sentence) or opening not in self._openings:
                return found
            # A comma may stand within a long phrase: "на языке, на котором я пишу".
            at_inner_comma = length > 1 and sentence[at + length] == "," and at + length + 1 < len(sentence)
            if at_inner_comma and opening + "," not in self.entries:
                length += 1
            unit = sentence[at + length]
            length += 1


def _stems(entries: Mapping[str, Token]) -> Mapping[str, list[tuple[str, Token]]]:
    """Index the entries that end in "*" by all that comes before the third letter of their last word.

    Each index entry lists that last word, without the "*", and its token. The longest comes first.
    """
    found: dict[str, list[tuple[str, Token]]] = {}
    for key in sorted((key for key in entries if key.endswith("*")), key=len, reverse=True):
        opening, space, stem = key[:-1].rpartition(" ")
        if len(stem) >= 2:
            found.setdefault(opening + space + stem[:2], []).append((stem, entries[key]))
    return found


def _mistyped(entries: Mapping[str, Token]) -> Mapping[str, str]:
    """Return a map from each typing slip to the word that was meant, for the words that hints rest on."""
    telling = (key for key, word in entries.items() if word.roles & {"cue", "command", "answers", "lasting"})
    return slips(key.rstrip("*") for key in telling)


@cache
def _mistyped_english() -> Mapping[str, str]:
    return _mistyped(_borrowed())


@cache
def lexicon(tag: str, host: HostCues) -> Lexicon:
    return Lexicon(tag, host)


@cache
def _speakers() -> Mapping[str, tuple[str, ...]]:
    """Return, for the first letters of each known word, the languages whose tables have such a word."""
    found: dict[str, dict[str, None]] = {}
    for tag in tables("words"):
        for key in _own(tag):
            for unit in key.rstrip("*").split():
                found.setdefault(unit[:_KEY_LETTERS], {})[tag] = None
    return {start: tuple(tags) for start, tags in found.items()}


def _likely_languages(sentence: list[str]) -> list[str]:
    """Return up to three languages whose tables know the most of the sentence's words.

    A remark is too short for the detector.
    """
    speakers = _speakers()
    votes = dict.fromkeys(tables("words"), 0)
    for unit in sentence:
        for tag in speakers.get(unit[:_KEY_LETTERS], ()):
            votes[tag] += 1
    most = max(votes.values())
    return [tag for tag, count in votes.items() if count == most][:3] if most else ["en"]


def read_words(sentence: list[str], host: HostCues) -> tuple[Lexicon, list[Token]]:
    """Return the lexicon that understands the sentence best, and the tokens that it reads there."""
    lexicons = [lexicon(tag, host) for tag in _likely_languages(sentence)]
    readings = [(each, each.read(sentence)) for each in lexicons]
    if len(readings) == 1:
        return readings[0]
    return min(readings, key=lambda reading: sum(word.borrowed or not word.roles for word in reading[1]))
