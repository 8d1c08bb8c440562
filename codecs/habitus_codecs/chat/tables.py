"""Loads the data in `languages/`, whose README explains it, and the names of languages from CLDR."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from ..catalog import ALIASES, KEYS, LANGUAGE_FOLDERS, LANGUAGES, cldr_language_names

Choice = tuple[str, str]  # a key of the catalog, and one of its values
HostCues = tuple[tuple[str, Choice], ...]  # a host's phrases, each with what it asks for
Table = Mapping[str, Any]

# The tables name a value by its key's alias: "verbosity.concise".
CHOICES: Mapping[str, Choice] = {
    f"{alias}.{value}": (key, value) for alias, key in ALIASES.items() for value in KEYS[key].sentences
}

# Text is made Simplified before it is matched, so this folder serves both scripts.
CHINESE = "zh-CN"
_HINGLISH = "hi_Latn"  # which is no regional variant of Hindi
_CHINESE_CODES = {"zh": "zh-CN", "zh_Hans": "zh-CN", "zh_Hant": "zh-TW"}


@cache
def tables(name: str) -> Mapping[str, Table]:
    """Return the file of this name from each language that has one. English is first, and wins a tie."""
    files = {tag: LANGUAGE_FOLDERS / tag / f"{name}.toml" for tag in ("en", *LANGUAGES)}
    return {tag: tomllib.loads(file.read_text("utf-8")) for tag, file in files.items() if file.exists()}


@cache
def shared(name: str) -> Table:
    """Return the file of this name that serves all languages."""
    return tomllib.loads((LANGUAGE_FOLDERS / f"{name}.toml").read_text("utf-8"))


def listed(row: str) -> list[str]:
    """Return the entries of a row, which are separated by commas."""
    return [entry.strip() for entry in row.split(",") if entry.strip()]


def by_value(section: Table) -> Iterator[tuple[str, str]]:
    """Yield each row of a section such as `[wish]`, after the name of its value: "verbosity.concise"."""
    for alias, rows in section.items():
        for value, row in rows.items():
            yield f"{alias}.{value}", row


@cache
def language_names(reader: str) -> tuple[tuple[str, str | None], ...]:
    """What one language calls the others: each name with its catalog tag, or None if the catalog lacks it.

    A regional variant, such as Mexican Spanish, has the tag of its language.
    """
    found = []
    for locale in ("zh", "zh_Hant") if reader == CHINESE else (reader,):
        for code, name in cldr_language_names(locale).items():
            language = _CHINESE_CODES.get(code, code.partition("_")[0])
            # Codes of three letters are for hundreds of small languages, with names such as Fang and Slave.
            if code != _HINGLISH and (language in LANGUAGES or len(language) == 2 or code in ("yue", "fil")):
                found.append((re.sub("[(),（）]", " ", name), language if language in LANGUAGES else None))
    return tuple(found)
