"""Cuts a stream into lines, and writes lines to one, in bounded memory."""

from collections.abc import Iterator

from msgspec import Struct

from ..._channel.pipes import PipeWriter

MAX_LINE = 8 * 1024 * 1024


class Piece(Struct, frozen=True):
    """Bytes that pass unread: part of a line that is too long, or a last line that has no end."""

    data: bytes


class LineCutter:
    """Cuts the bytes from one side into lines. A line over `MAX_LINE` comes out in pieces, as it arrives."""

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._is_overlong = False

    def feed(self, chunk: bytes) -> Iterator[bytes | Piece]:
        """Yield the lines that `chunk` completes, without their newlines.

        An empty `chunk` ends the stream.
        """
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            if self._is_overlong:
                self._is_overlong = False
                yield Piece(end + b"\n")
            else:
                yield (self._take_unfinished() + end) if self._unfinished else end
        self._unfinished += rest
        self._is_overlong |= len(self._unfinished) > MAX_LINE
        if self._unfinished and (self._is_overlong or not chunk):
            yield Piece(self._take_unfinished())

    def _take_unfinished(self) -> bytes:
        begun, self._unfinished = self._unfinished, bytearray()
        return bytes(begun)


class LineWriter:
    """Writes to one side. While a long line is passing in pieces, other lines wait so as not to split it."""

    def __init__(self, descriptor: int) -> None:
        self.pipe = PipeWriter(descriptor)
        self._ready: list[bytes] = []
        self._waiting: list[bytes] | None = None  # a list while a long line is passing

    def add_line(self, line: bytes) -> None:
        (self._ready if self._waiting is None else self._waiting).extend((line, b"\n"))

    def add_piece(self, piece: Piece) -> None:
        """Add part of a long line. Its last part lets the waiting lines follow."""
        self._ready.append(piece.data)
        self._waiting = self._waiting or []
        if piece.data.endswith(b"\n"):
            self._ready += self._waiting
            self._waiting = None

    def flush(self) -> None:
        """Write what has been added in one piece, since a write for each line would be the largest cost."""
        if self._ready:
            self.pipe.put(b"".join(self._ready))
            self._ready.clear()
