"""Whether a command is an instance of a pattern such as `git push --force`. It errs towards yes."""

import os
import re
from collections.abc import Sequence

_CLUSTER = re.compile(r"-([A-Za-z]+)")
_MAX_CLUSTER = 3


def has_arguments(wanted: Sequence[str], words: Sequence[str], folder: str = "/") -> bool:
    """Whether the wanted flags are anywhere, and the other wanted words lead, but for flags and values."""
    verbs = [word for word in wanted if not word.startswith("-")]
    wanted_flags = [word for word in wanted if word.startswith("-")]
    return leads_with(verbs, words, folder) and all(has_flag(flag, words) for flag in wanted_flags)


def leads_with(verbs: Sequence[str], words: Sequence[str], folder: str = "/") -> bool:
    """Whether the words start with these verbs, apart from flags and their values.

    A word after a flag may be a verb or that flag's value, so both readings are followed.
    """
    counts = {0}  # how many of the verbs may have been met so far
    after_flag = False
    for word in words:
        if len(verbs) in counts or not counts:
            break
        is_flag = word.startswith(("-", "+"))
        advanced = {count + 1 for count in counts if _is_same(word, verbs[count], folder)}
        counts = counts | advanced if is_flag or after_flag else advanced
        after_flag = is_flag and "=" not in word
    return len(verbs) in counts


def _is_same(word: str, wanted: str, folder: str) -> bool:
    """Whether two words are equal apart from letter case, or spell the same path from this folder."""
    if word.lower() == wanted.lower():
        return True
    if "/" not in word + wanted:
        return False
    return os.path.normpath(os.path.join(folder, word)) == os.path.normpath(os.path.join(folder, wanted))


def has_flag(flag: str, words: Sequence[str]) -> bool:
    """Whether the words hold a flag.

    A long flag may be abbreviated, and a short one may be part of a cluster.
    """
    if not flag.startswith("-"):
        return flag in map(str.lower, words)
    if flag in words:
        return True
    if flag.startswith("--"):
        return flag != "--" and _has_long_flag(flag, words)
    letters = "".join(found[1] for found in map(_CLUSTER.match, words) if found)
    return 1 < len(flag) <= _MAX_CLUSTER + 1 and set(flag[1:]) <= set(letters)


def _has_long_flag(flag: str, words: Sequence[str]) -> bool:
    """Whether a word is this long flag or a start of it. For `--name=value`, the value must be given too."""
    name, _, value = flag.partition("=")
    given = (word.partition("=") for word in words if word.startswith("--") and word != "--")
    return any(name.startswith(start) and (value in ("", rest) or value in words) for start, _, rest in given)
