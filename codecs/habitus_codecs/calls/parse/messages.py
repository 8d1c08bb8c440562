"""Read `"$(cat <<'EOF' … EOF)"` as the plain text that it gives. Agents write commit messages this way."""

import re

MAX_MESSAGE_LINE = 17 << 10  # This leaves room for a message of 16 KiB and its command.

START = re.compile(
    r"""\"\$\( ?cat[ ]<<[ ]?(?:'(?P<single>\w+)'|"(?P<double>\w+)"|\\(?P<escaped>\w+))\n""", re.ASCII
)

# How bash 3.2 looks for the end of a substitution, with and without regard to comments.
_OLD_TOKENS = [
    re.compile(rf"""{comment}\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|`(?:[^`\\]|\\.)*+`|[()'"`]""", re.DOTALL)
    for comment in ("", r"(?<=\s)#[^\n]*+|")
]
_LIVE = re.compile(r"""["`$]""")


def read_message(text: str, at: int) -> tuple[str, int] | None:
    """Return the message that starts at this position and where it ends, or None unless every bash reads it
    so.
    """
    start = START.match(text, at, at + 80)
    if not start or len(text) > MAX_MESSAGE_LINE:
        return None
    mark = start["single"] or start["double"] or start["escaped"]
    # bash also ends a heredoc at `EOF)`, so the first line that so much as starts with the mark must end it.
    end = re.compile(rf"\n[ \t]*{mark}").search(text, start.end() - 1)
    close = end and re.compile(rf'\n{mark}\n[ \t\n]*\)"').match(text, end.start())
    if not close or _misleads_old_bash(text, start.end(), close):
        return None
    body = text[start.end() : close.start()]
    return None if "\\\n" in f"{body}\n" else (body.rstrip("\n"), close.end())


def _misleads_old_bash(text: str, start: int, close: re.Match[str]) -> bool:
    """Whether bash 3.2, which macOS has, would expand a part of this message.

    That version looks for the closing bracket without knowing of the heredoc. If it finds another bracket
    than ours, it expands what lies beyond.
    """
    for tokens in _OLD_TOKENS:
        found = _closing_bracket(tokens, text, start)
        beyond = text[found : close.start()] if found < close.end() else text[found:]
        if found != close.end() - 1 and _LIVE.search(beyond):
            return True
    return False


def _closing_bracket(tokens: re.Pattern[str], text: str, at: int) -> int:
    """Return the position after the bracket at which bash 3.2 ends the substitution, or else the
    text's end.
    """
    depth = 1
    for token in tokens.finditer(text, at):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
        if token[0] in ("'", '"', "`"):
            break  # The quote is never closed, so nothing runs.
    return len(text)
