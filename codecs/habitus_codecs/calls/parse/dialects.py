"""What a strict shell prunes, and when a line that another shell is given means what it would to bash."""

import re
from collections.abc import Callable

from ..records.refusals import Refusal
from ..records.syntax import Command, Line, Word

_COLON_PARAMETER = re.compile(r"-[A-Za-z][\w-]*:")
_SHELL = re.compile(r"(?:/bin/|/usr/bin/|/usr/local/bin/|/opt/homebrew/bin/)?(bash|zsh|sh|dash)")
_SCRIPT_FLAGS = (("-c",), ("-lc",), ("-l", "-c"))
# With options that a login shell may set, zsh reads these as patterns, as a program's path, as a list of
# characters, or as a quote inside quotes. Three stars follow symlinks.
_ZSH_SPECIAL = re.compile(r"[\^#{}]|.\[[^\]]*$|^\[[^\]]+$|\*\*\*|(?:^|[=:])=.|''|[*?\]].*~|~.*[*?\[]")
_NUMBER_RANGE = re.compile(r"[0-9]*-[0-9]*")


def strict_refusals(line: Line) -> set[Refusal]:
    """Return the refusals that a line earns under a strict shell, which learns only lines of bare words."""
    words = (word for command in line.commands for word in command.all_words)
    return set(filter(None, map(_strict_refusal, words)))


def _strict_refusal(word: Word) -> Refusal | None:
    """Return why a strict shell refuses this word, or None if the word is bare."""
    if word.quoted:
        return Refusal.STRICT_QUOTE
    if word.glob:
        return Refusal.STRICT_GLOB
    if "{" in word.text and word.text != "{}":
        return Refusal.STRICT_BRACES
    return Refusal.STRICT_PARAMETER if _COLON_PARAMETER.match(word.text) else None


def only_script(line: Line) -> tuple[str, str] | None:
    """Return the shell and the script of a line that is just `bash -lc SCRIPT`, as some hosts run
    everything.
    """
    if line.flaw or len(line.commands) != 1:
        return None
    command = line.commands[0]
    if command.then or command.redirects or command.argv[1:-1] not in _SCRIPT_FLAGS:
        return None
    shell, script = _SHELL.fullmatch(command.words[0].text), command.words[-1]
    is_literal = not script.glob and not script.text.startswith(("-", "+", "~"))
    return (shell[1], script.text) if shell and is_literal else None


def reads_as_bash(shell: str, line: Line) -> bool:
    """Whether this shell splits and expands the line as bash does."""
    return shell == "bash" or not any(map(_DIFFERS[shell], line.commands))


def _differs_in_zsh(command: Command) -> bool:
    """Whether zsh may read a command otherwise than bash does.

    To zsh, `<1-9>` is a pattern, `>!` is an operator, and only one digit can be a descriptor.
    """
    return any(_ZSH_SPECIAL.search(word.shape) for word in command.all_words) or any(
        each.operator[:2].isdecimal()
        or each.target.text.startswith("!")
        or (each.operator.endswith("<") and _NUMBER_RANGE.fullmatch(each.target.text))
        for each in command.redirects
    )


def _differs_in_sh(command: Command) -> bool:
    """Whether a POSIX shell may read a command otherwise than bash does.

    To dash, `a &> b c` runs `a` in the background and then runs `c`, and `[^a]` is no negation.
    """
    return (
        command.then == "|&"
        or any(each.operator.startswith("&") or each.operator[:2].isdecimal() for each in command.redirects)
        or any("[^" in word.shape or (word.assigns and "+=" in word.text) for word in command.all_words)
    )


_DIFFERS: dict[str, Callable[[Command], bool]] = {
    "zsh": _differs_in_zsh,
    "sh": _differs_in_sh,
    "dash": _differs_in_sh,
}
