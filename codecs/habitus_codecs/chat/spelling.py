"""Removes the differences of spelling that do not change what a message asks."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping

from .han import simplify

_APOSTROPHE = re.compile(r"(?<=[A-Za-z])[`´ʼ’‘′＇](?=[^\W\d_])")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufe0f\ufeff\U0001f3fb-\U0001f3ff]")
_ACCENT = re.compile("[\u0300-\u036f\u064b-\u0655\u093c]")
_HYPHEN = re.compile(r"(?<=\w)[-‐](?=\w)")
# The scripts that space their words: Latin, Cyrillic, Hebrew, Arabic and Devanagari.
_LETTERS = "a-z0-9ß-öø-ɏḀ-ỿЀ-ӿא-תء-ي\u0900-\u0963"
_OPTIONAL_MARK = re.compile("[\u0307\u064b-\u0652\u093c]")  # Writers put these in or leave them out.
_TOKEN = re.compile(f"[{_LETTERS}]+|\\S")
_PUNCTUATION = str.maketrans(
    dict.fromkeys("、،؛;:-–—~〜()", ",")
    | dict.fromkeys("。!।", ".")
    | dict.fromkeys("'’׳¡¿", "")
    | {"؟": "?"}
)
_UNSPACED = (
    "\u0e01-\u0e4e\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3"  # Korean is spaced, but not by any one rule
)
UNSPACED = re.compile(f"[{_UNSPACED}]")
_UNIT = re.compile(f"[{_UNSPACED},:]|(?:[^\\W_{_UNSPACED}]|[\u0900-\u0963])+")
_ASCII_UNIT = re.compile("[,:]|[a-z0-9]+")  # the same for lower-case ASCII, and much quicker
_PAUSE = re.compile("[;、،؛()–—](?<!tl;)")  # but not the semicolon of "tl;dr"
_DASH = re.compile(r"\s-+\s")
_BETTER = re.compile(r"(?<=[a-z]) >+ (?=[a-z])")  # "prose > lists"
_CROSS = re.compile("[🚫❌⛔]")
_FOLDED = str.maketrans("łıةى", "liهي", "'’׳") | {ord("ß"): "ss"}


def tidy(text: str) -> str:
    """Return the text with one form for each character, and no invisible marks.

    Full-width letters and curly apostrophes become the plain ones.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", _APOSTROPHE.sub("'", text)))
    elif "`" in text:
        text = _APOSTROPHE.sub("'", text)
    return text.strip()


def tokens(text: str) -> list[str]:
    """Split tidy text into lower-case words, and single characters where words are not spaced.

    Pauses become "," and stops become ".". They stay, since "no, lists" is not "no lists".
    """
    if "-" in text or "‐" in text:
        text = _HYPHEN.sub(" ", text)
    text = text.lower().translate(_PUNCTUATION)
    return _TOKEN.findall(text if text.isascii() else simplify(_OPTIONAL_MARK.sub("", text)))


def units(text: str) -> list[str]:
    """Split tidy text for the word tables: into words without accents, unspaced characters, "," and ":"."""
    text = _PAUSE.sub(",", text.lower()).replace("tl;", "tl")
    if "-" in text:
        text = _DASH.sub(",", text)
    if ">" in text:
        text = _BETTER.sub(" over ", text)
    if text.isascii():
        return _ASCII_UNIT.findall(text.replace("'", ""))
    text = _CROSS.sub(" no ", text)
    return _UNIT.findall(simplify(unaccented(unicodedata.normalize("NFKC", text))).translate(_FOLDED))


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))


def spellings(word: str) -> frozenset[str]:
    """Return the ways to type a word. An accent may be left out but not added: "hablé" is not "hable"."""
    if word.isascii():
        return frozenset((word,))
    german = word.replace("ä", "ae").replace("ö", "oe").replace("ü", "ue").replace("ß", "ss")
    plain = unaccented(word)
    return frozenset((word, german, plain, word.translate(_FOLDED), plain.translate(_FOLDED)))


def slips(words: Iterable[str]) -> Mapping[str, str]:
    """Return a map from each likely typing slip to the word that was meant, for use with `meant`."""
    return {slip: word for word in words for slip in _slips_of(word)}


def meant(word: str, known_slips: Mapping[str, str]) -> str | None:
    """Return the word for which this one is a typing slip, or None."""
    # One wrong letter makes another word of a short one: "logger" is not "longer".
    changed = [f"{word[:at]}?{word[at + 1 :]}" for at in range(1, len(word))] if len(word) >= 7 else ()
    return next(filter(None, map(known_slips.get, (word, _jumbled(word), *changed))), None)


def _jumbled(word: str) -> str:
    """Return a key that is the same for every order of the word's letters after the first."""
    return f"{word[0]}~{''.join(sorted(word))}"


def _slips_of(word: str) -> Iterator[str]:
    """Yield the word with one letter dropped, doubled, moved, or changed to "?", which stands for any.

    The first letter is seldom wrong, and short words have no slips.
    """
    if len(word) >= 5 and word.isascii() and word.isalpha():
        if len(word) >= 7:
            yield _jumbled(word)
        for at in range(1, len(word)):
            head, letter, tail = word[:at], word[at], word[at + 1 :]
            yield from (head + letter * 2 + tail, head + tail[:1] + letter + tail[1:], head + "?" + tail)
            if len(word) >= 6 and tail:
                yield head + tail
