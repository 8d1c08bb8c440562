"""git's index, which lists the files that it tracks. gitformat-index(5) gives versions 2 to 4."""

import os
import struct
from collections.abc import Mapping

from msgspec import Struct

MAX_INDEX = 8 << 20  # about 70,000 files
SUBMODULE = 0o160000

_STATUS = struct.Struct(">4I8xI8xI")  # ctime and mtime as seconds and nanoseconds, the mode, the size
_HAS_MORE_FLAGS = 0x4000


class Tracked(Struct, frozen=True, gc=False):
    """A tracked file, as it was when it was last staged."""

    id: bytes
    mode: int
    stamp: tuple[int, int, int]  # its ctime and mtime in nanoseconds, and its size


class Index(Struct, frozen=True):
    """The files that git tracks in one checkout."""

    files: Mapping[str, Tracked]  # by their paths from the checkout's top
    folders: frozenset[str]  # each that holds a tracked file, at any depth
    submodules: tuple[str, ...]


EMPTY = Index({}, frozenset(), ())


def parse_sha1(content: bytes) -> Index | None:
    return _parse(content, 20)


def parse_sha256(content: bytes) -> Index | None:
    return _parse(content, 32)


def offset_number(content: bytes, at: int) -> tuple[int, int]:
    """Decode a number of varying width, as indexes and packs write it.

    Return the number and where it ends.
    """
    number = content[at] & 0x7F
    while content[at] & 0x80 and number < 1 << 64:
        at += 1
        number = (number + 1) << 7 | content[at] & 0x7F
    return number, at + 1


def _parse(content: bytes, id_size: int) -> Index | None:
    """Parse an index, or return None if it is damaged, of a later version, or split in two files."""
    try:
        magic, version, count = struct.unpack_from(">4sII", content)
        if magic != b"DIRC" or version not in (2, 3, 4):
            return None
        files, end = _entries(content, version, count, id_size)
    except (struct.error, ValueError, IndexError):
        return None
    if content[end : end + 4] == b"link":
        return None
    folders: set[str] = set()
    for path in files:
        folder = path.rpartition("/")[0]
        while folder and folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    submodules = tuple(path for path, file in files.items() if file.mode == SUBMODULE)
    return Index(files, frozenset(folders), submodules)


def _entries(content: bytes, version: int, count: int, id_size: int) -> tuple[dict[str, Tracked], int]:
    """Decode an index's entries. Return the tracked files by their paths, and where the entries end."""
    files, at, name = {}, 12, b""
    for _ in range(count):
        ctime, ctime_ns, mtime, mtime_ns, mode, size = _STATUS.unpack_from(content, at)
        flags_at = at + _STATUS.size + id_size
        start = flags_at + (4 if content[flags_at] << 8 & _HAS_MORE_FLAGS else 2)
        kept = b""
        if version == 4:  # A name is what is kept of the one before it, and a new ending.
            dropped, start = offset_number(content, start)
            kept = name[: len(name) - dropped]
        end = content.index(b"\0", start)
        name = kept + content[start:end]
        if len(name) > 4096:
            raise ValueError
        stamp = (ctime * 10**9 + ctime_ns, mtime * 10**9 + mtime_ns, size)
        files[os.fsdecode(name)] = Tracked(content[flags_at - id_size : flags_at], mode, stamp)
        at = end + 1 if version == 4 else at + (end - at + 8) // 8 * 8
    return files, at
