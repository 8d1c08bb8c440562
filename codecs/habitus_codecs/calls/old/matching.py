"""Whether a command is an instance of a pattern such as "git push --force". It errs towards yes."""

import os
import re
from collections.abc import Sequence
from functools import partial

_VERSIONED = re.compile(r"(python|pip|node|perl|ruby|php|lua)(?:[0-9.]+t?|js)?|(mkfs)\.\w+")
_CLUSTER = re.compile(r"-([A-Za-z]+)")
_MAX_CLUSTER = 3
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[^A-Za-z0-9]+")


def program_name(word: str) -> str:
    """The name that the tables use: `/usr/bin/python3.12` is `python`."""
    if word.isalpha() and word.islower() and not word.endswith("js"):
        return word
    name = word.rpartition("/")[2].lower().removesuffix(".exe")
    found = _VERSIONED.fullmatch(name)
    return (found[1] or found[2]) if found else name


def spellings(pattern: str) -> list[tuple[str, ...]]:
    """Every sequence of words that a pattern such as "git log|show" stands for."""
    found: list[tuple[str, ...]] = [()]
    for choices in pattern.split():
        found = [(*words, word) for words in found for word in choices.split("|")]
    return found


def snake(name: str) -> str:
    return _WORD_BREAK.sub("_", name).lower()


def name_words(name: str) -> list[str]:
    """The words inside a name such as `db:dropAll`. There is at least one, which may be empty."""
    return snake(name).strip("_").split("_")


def has_arguments(wanted: Sequence[str], words: Sequence[str], folder: str = "/") -> bool:
    """Whether the wanted flags are anywhere, and the other wanted words lead, but for flags and values."""
    verbs = [word for word in wanted if not word.startswith("-")]
    where = partial(os.path.join, folder)
    reached = {0}  # how many verbs may have been met so far
    after_flag = False
    for word in words:
        if len(verbs) in reached or not reached:
            break
        flag = word.startswith(("-", "+"))
        met = {
            count + 1
            for count in reached
            if word.lower() == verbs[count].lower()
            or ("/" in word + verbs[count] and _same_path(where(word), where(verbs[count])))
        }
        reached = reached | met if flag or after_flag else met
        after_flag = flag and "=" not in word
    return len(verbs) in reached and all(_has_flag(flag, words) for flag in wanted if flag.startswith("-"))


def _same_path(one: str, other: str) -> bool:
    return os.path.normpath(one) == os.path.normpath(other)


def _has_flag(flag: str, words: Sequence[str]) -> bool:
    if flag in words:
        return True
    if flag.startswith("--"):
        name, _, value = flag.partition("=")
        given = (word.partition("=") for word in words if word.startswith("--") and word != "--")
        return flag != "--" and any(
            name.startswith(start) and (not value or value == rest or value in words)
            for start, _, rest in given
        )
    letters = "".join(found[1] for word in words if (found := _CLUSTER.match(word)))
    return 1 < len(flag) <= _MAX_CLUSTER + 1 and all(letter in letters for letter in flag[1:])
