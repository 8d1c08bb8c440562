"""Reads JSON Lines in bounded memory, however long a line is.

A huge line is nearly always one huge string, such as a command's output or a pasted image. The rest of its
record still matters, since it may hold a person's No. So the line is kept, with its long strings cut short.
"""

import hashlib
import re
from collections.abc import Iterator
from io import BufferedIOBase
from typing import BinaryIO

import msgspec

from .records import cut_mark

WHOLE = 1 << 20  # a line of up to this many bytes is left as it is
_MAX_STRING = 1 << 16  # bytes of a string that are kept, in a longer line
_MAX_SHORTENED = 2 * WHOLE
_TOO_LONG = b"null"  # stands for a line that is still too long, and is no record
_LONGEST_ESCAPE = len(r"\ud83d\ude00")
# The inside of a string, up to its closing quote, or up to a backslash whose escape is not all there yet.
_STRING_BODY = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)


def bounded_lines(source: BufferedIOBase | BinaryIO) -> Iterator[bytes]:
    """Yield each line of a file, and for a very long line a short one with the same structure."""
    while piece := source.readline(WHOLE):
        if piece.endswith(b"\n") or len(piece) < WHOLE:
            yield piece
            continue
        shortener = _LineShortener()
        while piece:
            shortener.feed(piece)
            piece = b"" if piece.endswith(b"\n") else source.readline(WHOLE)
        yield shortener.result()


class _LineShortener:
    """Takes one line of JSON in pieces, and keeps all of it but the tails of its long strings."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._string: _String | None = None  # the one that is open
        self._unread = b""  # a backslash that ended the last piece

    def feed(self, piece: bytes) -> None:
        data, at = self._unread + piece, 0
        while at < len(data) and len(self._kept) <= _MAX_SHORTENED:
            if self._string is None:
                at = self._read_up_to_string(data, at)
                continue
            body = _STRING_BODY.match(data, at)
            assert body
            self._string.add(body[0])
            at = body.end()
            if data[at : at + 1] != b'"':
                break
            self._kept += self._string.quoted()
            self._string, at = None, at + 1
        self._unread = data[at : at + 1]

    def _read_up_to_string(self, data: bytes, at: int) -> int:
        """Keep the bytes before the next opening quote, open its string, and return where to go on."""
        quote = data.find(b'"', at)
        if quote < 0:
            self._kept += data[at:]
            return len(data)
        self._kept += data[at:quote]
        self._string = _String()
        return quote + 1

    def result(self) -> bytes:
        return _TOO_LONG if self._string or len(self._kept) > _MAX_SHORTENED else bytes(self._kept)


class _String:
    """The start of a JSON string, still escaped, and a digest of all of it."""

    def __init__(self) -> None:
        self._start, self._digest = b"", hashlib.sha256()

    def add(self, data: bytes) -> None:
        self._start += data[: _MAX_STRING + 1 - len(self._start)]
        self._digest.update(data)

    def quoted(self) -> bytes:
        """Return the string as JSON. A long one is cut, though never within a character or an escape."""
        if len(self._start) <= _MAX_STRING:
            return b'"%s"' % self._start
        for end in range(_MAX_STRING, _MAX_STRING - _LONGEST_ESCAPE, -1):
            try:
                start = msgspec.json.decode(b'"%s"' % self._start[:end])
            except (msgspec.DecodeError, UnicodeError):
                continue
            return msgspec.json.encode(start + cut_mark(self._digest.hexdigest()))
        return b"?"  # the string is not valid, so its line must not be either
