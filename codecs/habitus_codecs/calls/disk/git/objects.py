"""git's object store, loose and packed, as gitformat-pack(5) describes it.

`git diff` prints what a file used to hold, and files that are no longer there. Only the objects say what.
"""

import os
import re
import struct
import zlib
from bisect import bisect_left
from functools import cached_property

from ..files import MAX_WALKED, Files, TooLargeError
from .index import offset_number

MAX_OBJECT = 4 << 20
MAX_CHAIN = 256  # git's own default is 50 deltas
MAX_PACKS = 256

_OFFSET_DELTA, _ID_DELTA = 6, 7
_FAN_OUT = 8  # where a pack's index counts its objects by their first byte
_IDS = _FAN_OUT + 256 * 4


class UnreadableError(Exception):
    """An object is missing, damaged or too large."""


class Objects:
    """The objects of one repository."""

    def __init__(self, folder: str, id_size: int, files: Files) -> None:
        self._folder, self._id_size, self._files = folder, id_size, files
        self._tree_entry = re.compile(rb"(\d+) ([^\0]+)\0(.{%d})" % id_size, re.DOTALL)

    def content(self, id: bytes) -> bytes:
        """Return the content of an object, or raise `UnreadableError`."""
        try:
            return self._content(id, MAX_CHAIN)
        except (zlib.error, struct.error, IndexError) as error:
            raise UnreadableError from error

    def files_of(self, commit: bytes) -> dict[str, bytes]:
        """Return the id of each file and submodule in a commit, by its path."""
        if not (tree := re.match(rb"tree ((?:[0-9a-f]{2})+)\n", self.content(commit))):
            raise UnreadableError
        found, pending, count = {}, [("", bytes.fromhex(tree[1].decode()))], 0
        while pending:
            folder, tree_id = pending.pop()
            entries = self._tree_entry.findall(self.content(tree_id))
            if (count := count + len(entries)) > MAX_WALKED:
                raise TooLargeError
            for mode, name, id in entries:
                if mode.lstrip(b"0") == b"40000":
                    pending.append((f"{folder}{os.fsdecode(name)}/", id))
                else:
                    found[folder + os.fsdecode(name)] = id
        return found

    @cached_property
    def _stores(self) -> list[str]:
        """The folder of this object store, and those of the stores that it borrows from."""
        borrowed = (self._files.text(f"{self._folder}/info/alternates") or "").splitlines()
        return [self._folder, *(os.path.join(self._folder, line) for line in borrowed[:8])]

    @cached_property
    def _packs(self) -> dict[str, tuple[int, ...]]:
        """Each pack's path without its suffix, with a table: item n counts its ids whose first byte is below
        n.
        """
        packs = {}
        for store in self._stores:
            for entry in self._files.listing(f"{store}/pack", MAX_PACKS):
                if entry.name.endswith(".idx"):
                    counts = struct.unpack(">256I", self._read(entry.path, _FAN_OUT, 1024))
                    packs[entry.path.removesuffix(".idx")] = (0, *counts)
        return packs

    def _content(self, id: bytes, chain: int) -> bytes:
        """Read an object, loose or packed. `chain` is how many more deltas may be followed."""
        for store in self._stores:
            path = f"{store}/{id[:1].hex()}/{id[1:].hex()}"
            if status := self._files.status(path):
                return _inflate(self._read(path, 0, status.st_size)).partition(b"\0")[2]
        for pack in self._packs:
            if (offset := self._offset(pack, id)) is not None:
                return self._unpack(pack, offset, chain)
        raise UnreadableError

    def _offset(self, pack: str, id: bytes) -> int | None:
        """Return where an object starts in a pack, by a binary search of the pack's index, or None if it is
        absent.
        """
        counts, size, index = self._packs[pack], self._id_size, f"{pack}.idx"
        first, end, total = counts[id[0]], counts[id[0] + 1], counts[-1]
        ids = self._read(index, _IDS + first * size, (end - first) * size)
        number = bisect_left(range(end - first), id, key=lambda at: ids[at * size : (at + 1) * size])
        if ids[number * size : (number + 1) * size] != id:
            return None
        offsets = _IDS + total * (size + 4)
        offset = int.from_bytes(self._read(index, offsets + (first + number) * 4, 4))
        if offset >> 31:  # It is the number of an offset in a further table, of large ones.
            offset = int.from_bytes(self._read(index, offsets + total * 4 + (offset & 0x7FFFFFFF) * 8, 8))
        return offset

    def _unpack(self, pack: str, offset: int, chain: int) -> bytes:
        """Read the object at an offset in a pack. A delta is applied to its base, at most `chain` deep."""
        if chain == 0:
            raise UnreadableError
        header = self._read(f"{pack}.pack", offset, 64)
        kind, size, at = header[0] >> 4 & 7, header[0] & 15, 1
        if header[0] & 0x80:
            rest, at = _size_number(header, 1)
            size |= rest << 4
        base = None
        if kind == _OFFSET_DELTA:
            distance, at = offset_number(header, at)
            base = self._unpack(pack, offset - distance, chain - 1)
        elif kind == _ID_DELTA:
            base = self._content(header[at : at + self._id_size], chain - 1)
            at += self._id_size
        # Compression can add a little to what it is given.
        data = _inflate(self._read(f"{pack}.pack", offset + at, size + size // 8 + 128))
        return data if base is None else _patched(base, data)

    def _read(self, path: str, start: int, size: int) -> bytes:
        """Return a piece of a file, or raise `UnreadableError`. A damaged pack may give absurd numbers."""
        piece = self._files.piece(path, start, size) if 0 <= size <= MAX_OBJECT and start < 1 << 62 else None
        if piece is None:
            raise UnreadableError
        return piece


def _inflate(compressed: bytes) -> bytes:
    """Decompress one zlib stream, or raise `UnreadableError` if it is cut short or too large."""
    stream = zlib.decompressobj()
    data = stream.decompress(compressed, MAX_OBJECT)
    if not stream.eof:
        raise UnreadableError
    return data


def _size_number(data: bytes, at: int) -> tuple[int, int]:
    """Decode a number in groups of seven bits, the lowest first. Return the number and where it ends."""
    number = 0
    for shift in range(0, 64, 7):
        number |= (data[at] & 0x7F) << shift
        at += 1
        if not data[at - 1] & 0x80:
            break
    return number, at


def _patched(base: bytes, delta: bytes) -> bytes:
    """Apply a delta, whose instructions each copy from the base or insert new bytes."""
    _, at = _size_number(delta, 0)
    _, at = _size_number(delta, at)
    result = bytearray()
    while at < len(delta):
        instruction, at = delta[at], at + 1
        if instruction & 0x80:
            # Its low bits say which bytes of the start and the length follow.
            fields = 0
            for bit in range(7):
                if instruction >> bit & 1:
                    fields, at = fields | delta[at] << 8 * bit, at + 1
            start, length = fields & 0xFFFFFFFF, fields >> 32 or 0x10000
            result += base[start : start + length]
        else:
            result += delta[at : at + instruction]
            at += instruction
        if len(result) > MAX_OBJECT:
            raise UnreadableError
    return bytes(result)
