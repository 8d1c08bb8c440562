"""Cuts a stream into lines, and joins lines into one, in bounded memory."""

from collections.abc import Iterator

from msgspec import Struct

from ..._channel.pipes import PipeWriter

MAX_LINE = 8 * 1024 * 1024


class Piece(Struct, frozen=True):
    """Bytes that pass unread: part of a line that is too long, or a last line that has no end."""

    data: bytes


class LineCutter:
    def __init__(self) -> None:
        self._begun = bytearray()
        self._is_overlong = False

    def feed(self, chunk: bytes) -> Iterator[bytes | Piece]:
        """Whole lines come without their ends. An empty `chunk` is the end of the stream."""
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            if self._is_overlong:
                self._is_overlong = False
                yield Piece(end + b"\n")
            else:
                yield self._take() + end if self._begun else end
        self._begun += rest
        self._is_overlong |= len(self._begun) > MAX_LINE
        if self._begun and (self._is_overlong or not chunk):
            yield Piece(self._take())

    def _take(self) -> bytes:
        begun, self._begun = self._begun, bytearray()
        return bytes(begun)


class LineWriter:
    """One side's input. A line that comes while a long one is passing waits for its end."""

    def __init__(self, descriptor: int) -> None:
        self.pipe = PipeWriter(descriptor)
        self._ready: list[bytes] = []
        self._waiting: list[bytes] | None = None  # a list while a long line is passing

    def add_line(self, line: bytes) -> None:
        (self._ready if self._waiting is None else self._waiting).extend((line, b"\n"))

    def add_piece(self, piece: Piece) -> None:
        self._ready.append(piece.data)
        self._waiting = self._waiting or []
        if piece.data.endswith(b"\n"):
            self._ready += self._waiting
            self._waiting = None

    def flush(self) -> None:
        """Lines are gathered until now, since a write for each would cost more than all else."""
        if self._ready:
            self.pipe.put(b"".join(self._ready))
            self._ready.clear()
