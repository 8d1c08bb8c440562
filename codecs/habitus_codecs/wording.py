"""What Habitus says to an owner, from the files in `languages/`. English fills any gap."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from typing import Any

from .catalog import AUTO, LANGUAGE, LANGUAGE_FOLDERS, LANGUAGES, Catalog, language_name


@cache
def _load(file: str, language: str) -> dict[str, Any]:
    path = LANGUAGE_FOLDERS / language / f"{file}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def template(file: str, section: str, name: str, language: str) -> str | None:
    """A text of `languages/TAG/FILE.toml` with its {fields} unfilled, or None if even English lacks it."""
    for tag in (language, "zh-CN" if language.startswith("zh") else "en", "en"):
        if tag in LANGUAGES and (text := _load(file, tag).get(section, {}).get(name)):
            return str(text)
    return None


def say_from(file: str, section: str, name: str, language: str, /, **fields: object) -> str:
    """A text of `languages/TAG/FILE.toml`, with its fields filled in."""
    text = template(file, section, name, language)
    if text is None:
        raise KeyError(name)
    return text.format(**fields)


def say(section: str, name: str, language: str, /, **fields: object) -> str:
    """A text of `texts.toml`, which holds the offers and the replies to commands."""
    return say_from("texts", section, name, language, **fields)


def wish(catalog: Catalog, key: str, value: str, language: str) -> str:
    """A value in words, such as "keep answers short". One wording may serve all the values of a key."""
    if key in catalog.hosted:
        return f"`{key} = {value}`"
    text = template("texts", "wish", f"{key}={value}", language)
    named = language_name(value, language) if key == LANGUAGE and value != AUTO else value
    return text or say("wish", key, language, value=named)


def question(catalog: Catalog, key: str, value: str, rollback: bool, everywhere: bool, language: str) -> str:
    """The question about one change. For a habit that tool calls would be held to, it says that too."""
    frame = "drop-everywhere" if everywhere else "drop" if rollback else "keep"
    asked = say("offer", frame, language, wish=wish(catalog, key, value, language))
    if not rollback and catalog.is_kept(key, value):
        asked += " " + say("offer", "kept", language)
    return asked[0].upper() + asked[1:]


def offer(questions: Sequence[str], language: str, *, chooses: bool = True) -> str:
    """The questions, and how to answer them. Only an offer that `chooses` can be taken for everywhere."""
    sentences = [*questions, say("offer", "how", language)]
    if chooses:
        sentences.append(say("offer", "how-everywhere", language))
    return re.sub("(?<=[？。]) (?!/)", "", " ".join(sentences))  # A full-width mark holds its own space.
