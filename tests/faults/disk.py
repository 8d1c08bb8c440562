"""Replays what strace saw a process do to one folder, and rebuilds what a disk could hold after a power cut.

A file's writes and truncations are safe once that file is synced, and its name once the folder is. Until
then each may be lost, and a write may be torn at any sector. Losing an earlier one and keeping a later one
is a reordering.
"""

import re
from itertools import pairwise
from pathlib import Path

STRACE = ["strace", "-f", "-z", "-y", "-xx", "-qq", "-s", "1000000", "-e", "signal=none", "-e"]
STRACE += ["trace=openat,pwrite64,write,ftruncate,fsync,fdatasync,unlink,unlinkat,rename,renameat,renameat2"]
SECTOR = 512
_NOT_DATA = ".db-shm", ".lock", ".learning", ".pending"  # Nothing that was acknowledged rests on these.
_CALL = re.compile(r"\d+ +(\w+)\((.*)\) += (\d+)")
_TEXT = re.compile(r'["<]((?:\\x[0-9a-f]{2})+)[">]')


class File:
    def __init__(self, safe=b""):
        self.safe, self.unsafe = bytearray(safe), []  # of (offset, bytes), or (size, None)

    def sync(self):
        self.safe, self.unsafe = self._after(self.unsafe), []

    def after_cut(self, rng):
        luck, torn = rng.choice([0, 0.5, 0.9, 1]), rng.random() < 0.5
        pieces = [
            piece
            for at, data in self.unsafe
            for piece in (_sectors(at, data) if data and torn else [(at, data)])
        ]
        return self._after([piece for piece in pieces if rng.random() < luck])

    def _after(self, changes):
        content = self.safe.copy()
        for at, data in changes:
            content += bytes(max(0, at - len(content)))
            content[at : at + len(data) if data else None] = data or b""
        return content


def _sectors(at, data):
    edges = [at, *range(at - at % SECTOR + SECTOR, at + len(data), SECTOR), at + len(data)]
    return [(start, data[start - at : end - at]) for start, end in pairwise(edges)]


class Disk:
    def __init__(self, folder):
        self.folder = folder
        # By name: the file that it surely leads to, then each that it has led to since. None is no file.
        self.names = {file.name: [File(file.read_bytes())] for file in folder.iterdir()}
        self.said = []  # what the process has written after "said: " so far

    def events(self, log):
        """Apply each call in turn, and yield after those that matter."""
        for line in log.read_text().splitlines():
            call, arguments, result = _CALL.match(line).groups()
            texts = [bytes.fromhex(text.replace("\\x", "")) for text in _TEXT.findall(arguments)]
            if call == "write" and texts[-1].startswith(b"said: "):
                self.said.append(texts[-1].decode().removeprefix("said: "))
                yield
                continue
            path = Path((texts[0] if call in ("pwrite64", "write") else texts[-1]).decode(errors="replace"))
            if path == self.folder and call in ("fsync", "fdatasync"):
                self.names = {name: files[-1:] for name, files in self.names.items()}
                yield
            elif path.parent == self.folder and path.suffix not in _NOT_DATA:
                self._apply(
                    call, self.names.setdefault(path.name, [None]), arguments, texts[-1][: int(result)]
                )
                yield

    def _apply(self, call, files, arguments, data):
        match call:
            case "openat":
                files += [] if files[-1] else [File()]
            case "unlink" | "unlinkat":
                files.append(None)
            case "pwrite64" | "ftruncate":
                files[-1].unsafe.append((int(arguments.rpartition(" ")[2]), data or None))
            case "fsync" | "fdatasync":
                files[-1].sync()
            case _:
                raise AssertionError(f"{call}({arguments[:80]}) is not modelled")

    def cut(self, rng, folder):
        folder.mkdir()
        for name, files in self.names.items():
            if file := rng.choice(files):
                (folder / name).touch(0o600)
                (folder / name).write_bytes(file.after_cut(rng))
