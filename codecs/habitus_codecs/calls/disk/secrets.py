"""Whether a file's content holds a recognisable secret.

This is a second guard, for secrets that someone forgot to have git ignore. A miss leaves the file to be
judged as any tracked file is, and a false alarm only pins the call.
"""

import re
from collections.abc import Iterable, Iterator

MAX_SCANNED = 4 << 20

# Each pattern starts with plain text, which the regular expression engine finds quickly.
_TOKENS = tuple(
    re.compile(pattern)
    for pattern in (
        rb"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]){1,16}+[A-Za-z0-9+/]",
        rb"PuTTY-User-Key-File-\d",
        rb"AGE-SECRET-KEY-1[A-Z0-9]{20}",
        rb"AKIA(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}\b",
        rb"AIza[\w-]{35}",
        rb"gh[opsur]_[A-Za-z0-9]{30}",
        rb"github_pat_\w{30}",
        rb"glpat-[\w-]{20}",
        rb"npm_[A-Za-z0-9]{36}",
        rb"pypi-AgE[\w-]{30}",
        rb"hf_[A-Za-z]{34}\b",
        rb"xox[abprs]-\d[\w-]{10}",
        rb"hooks\.slack\.com/services/T\w{6,16}/B\w{6,16}/\w{12}",
        rb"k_live_[A-Za-z0-9]{10}",
        rb"whsec_[A-Za-z0-9]{20}",
        rb"sk-(?<![\w-]sk-)(?=[\w-]{0,32}[A-Z0-9])[\w-]{32}",
        rb"SG\.[\w-]{20,24}\.[\w-]{30}",
        rb"eyJ[\w-]{10,256}+\.eyJ[\w-]{10,4096}+\.[\w-]{20}",
    )
)
_LOGIN = re.compile(rb"""://[^\s/:@"'<>]{0,128}+:([^\s/@"']{1,256}+)@""")
_VALUE = rb"""["']?\]?[ \t]{0,32}+(?:=>|:=|[:=>]|"[ ]value=|:[ ]?str(?:ing)?[ ]=)[ \t]{0,32}+"""
_VALUE += rb"""(?P<quote>["']?)(?P<value>[^\s"'<,;]{1,256}+)(?P=quote)(?![ \t]{1,8}\w)"""
_PASSWORDS = tuple(re.compile(name + _VALUE) for name in (rb"pass(?:word|wd|phrase)", rb"_p(?:ass|wd)"))
# Most things that are called a key are no secret.
_KEY_KINDS = b"api secret private access account signing encryption master client app".split()
_KEY = b"key(?:%s)(?:_base|-data)?" % b"|".join(
    b"(?<=%s%skey)" % (kind, gap) for kind in _KEY_KINDS for gap in (b"", b"[_.-]")
)
_KEYS = tuple(re.compile(name + _VALUE) for name in (b"secret", b"token", b"auth", _KEY))
_REFERENCE = re.compile(rb"^[$%{<\[(*&!#/^~@`|>]|^\.{1,2}/|\$[{(]|\{\{|://|\($|^(?:process\.)?env\b")
_PLACEHOLDER = re.compile(
    rb"""example|sample|placeholder|change.?(?:me|this|it)|your|xxx|\.\.\.|dummy|redacted|replace|todo
      | ^(?:my|test|dev|the)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token|key|test(?:ing)?)[_-]?\d{0,4}$
      | ^(?:postgres|mysql|root|admin|user|guest|true|false|null|none|nil|yes|no|string|required)$""",
    re.VERBOSE,
)
_WORDS = re.compile(rb"(?:[a-z]+[._:/ -]?){0,12}+\d{0,4}|[\d.]+")


def in_code(content: bytes) -> bool:
    """Whether code or a document holds a secret.

    A named value counts only if it is quoted and looks random.
    """
    return _holds_secret(content, any_password=False, needs_quotes=True)


def in_settings(content: bytes) -> bool:
    """Whether a settings file holds a secret.

    Any password counts that is not a placeholder or a reference.
    """
    return _holds_secret(content, any_password=True, needs_quotes=False)


def in_coded_settings(content: bytes) -> bool:
    """Whether a file such as `settings.py` holds a secret. There a value without quotes is an expression."""
    return _holds_secret(content, any_password=True, needs_quotes=True)


def without_old_lines(content: bytes, old: bytes) -> bytes:
    """Return the lines of a file that its old content lacks.

    Where a secret cannot be recognised from its own line, as in a key block or in UTF-16, all are returned.
    """
    if any(mark in content for mark in (b"PRIVATE KEY", b"PuTTY-User-Key-File", b"\0")):
        return content
    old_lines = set(old.splitlines())
    return b"\n".join(line for line in content.splitlines() if line not in old_lines)


def _holds_secret(content: bytes, *, any_password: bool, needs_quotes: bool) -> bool:
    """Whether content holds a known form of token, a login in a URL, or a secret's name with a real value.

    With `any_password`, a password need not look random. With `needs_quotes`, only quoted values count.
    """
    if content[:2] in (b"\xff\xfe", b"\xfe\xff"):
        content = content.replace(b"\0", b"")  # It is UTF-16.
    text = content.lower()

    def named(patterns: Iterable[re.Pattern[bytes]]) -> Iterator[re.Match[bytes]]:
        """Yield each match of a secret's name with a value that counts."""
        matches = (found for pattern in patterns for found in pattern.finditer(text))
        return (found for found in matches if found["quote"] or not needs_quotes)

    return (
        any(pattern.search(content) for pattern in _TOKENS)
        or any(_is_real(password) for password in _LOGIN.findall(text))
        or any(_is_random(found["value"]) for found in named((*_PASSWORDS, *_KEYS)))
        or (any_password and any(_is_password(found, content) for found in named(_PASSWORDS)))
    )


def _is_real(value: bytes) -> bool:
    """Whether a value is neither a reference, such as `${TOKEN}`, nor a placeholder."""
    return not (_REFERENCE.search(value) or _PLACEHOLDER.search(value))


def _is_password(found: re.Match[bytes], content: bytes) -> bool:
    """Whether the value after a name such as `password` is a real one.

    A translation also gives `password` a value, but that value is a capitalised word or is not ASCII.
    """
    value = content[found.start("value") : found.end("value")]
    is_label = not value.isascii() or (value.istitle() and value.rstrip(b":?").isalpha())
    is_expression = not found["quote"] and (b"(" in value or b"[" in value)
    return _is_real(found["value"]) and not is_label and not is_expression


def _is_random(value: bytes) -> bool:
    """Whether a value looks generated: it is long, has a digit, and is not just words."""
    has_digit = re.search(rb"\d", value) is not None
    return len(value) >= 8 and has_digit and not _WORDS.fullmatch(value) and _is_real(value)
