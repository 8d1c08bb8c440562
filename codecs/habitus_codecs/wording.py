"""What Habitus says to an owner, from the files in `languages/`. English fills any gap."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from typing import Any

from .catalog import AUTO, LANGUAGE, LANGUAGE_FOLDERS, LANGUAGES, Catalog, language_name


@cache
def _load(file: str, language: str) -> dict[str, Any]:
    """Return one file of a language's folder, or an empty table if the language lacks it."""
    path = LANGUAGE_FOLDERS / language / f"{file}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def template(file: str, section: str, name: str, language: str) -> str | None:
    """Return a text of `languages/TAG/FILE.toml` with its {fields} unfilled, or None if there is none.

    Any kind of Chinese falls back on Simplified, and every language on English.
    """
    for tag in (language, "zh-CN" if language.startswith("zh") else "en", "en"):
        if tag in LANGUAGES and (text := _load(file, tag).get(section, {}).get(name)):
            return str(text)
    return None


def say_from(file: str, section: str, name: str, language: str, /, **fields: object) -> str:
    """Return a text of `languages/TAG/FILE.toml`, with its fields filled in."""
    text = template(file, section, name, language)
    if text is None:
        raise KeyError(name)
    return text.format(**fields)


def say(section: str, name: str, language: str, /, **fields: object) -> str:
    """Return a text of `texts.toml`, which holds the offers and the replies to commands."""
    return say_from("texts", section, name, language, **fields)


def wish(catalog: Catalog, key: str, value: str, language: str) -> str:
    """Put a value into words, such as "keep answers short". One wording may serve all of a key's values."""
    if key in catalog.hosted:
        return f"`{key} = {value}`"
    text = template("texts", "wish", f"{key}={value}", language)
    named = language_name(value, language) if key == LANGUAGE and value != AUTO else value
    return text or say("wish", key, language, value=named)


def question(catalog: Catalog, key: str, value: str, rollback: bool, everywhere: bool, language: str) -> str:
    """Return the question about one change. If tool calls would be held to the value, it says that too."""
    frame = "drop" if rollback else "keep"
    asked = say(
        "offer",
        "drop-everywhere" if everywhere else frame,
        language,
        wish=wish(catalog, key, value, language),
    )
    if not rollback and catalog.is_kept(key, value):
        asked += " " + say("offer", "kept", language)
    return asked[0].upper() + asked[1:]


def offer(questions: Sequence[str], language: str, *, chooses: bool = True) -> str:
    """Join an offer's questions, and say how to answer them.

    Only an offer that `chooses` a value can be accepted for everywhere, so only such a one mentions that.
    """
    sentences = [*questions, say("offer", "how", language)]
    if chooses:
        sentences.append(say("offer", "how-everywhere", language))
    return re.sub("(?<=[？。]) (?!/)", "", " ".join(sentences))  # A full-width mark holds its own space.
