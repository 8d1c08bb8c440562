"""Finds the agents' logs, and reads them into one history."""

import codecs
import gzip
import os
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from .claude import ClaudeLog
from .codex import CodexLog
from .records import BY_ITSELF, LogFile, PastCall, PastMessage, Session, Unasked

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_SUFFIXES = (".jsonl", ".jsonl.zst", ".jsonl.gz")
_MARKS = {"sessionId", "leafUuid", "parentUuid", "snapshot", "payload"}
_record = msgspec.json.Decoder(dict[str, Any]).decode


def default_folders() -> list[Path]:
    """Where each agent keeps its logs, by its own variable."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    codex = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()
    return [claude / "projects", codex / "sessions", codex / "archived_sessions"]


def no_history() -> str:
    return f"found no history of Claude Code or Codex in {', '.join(map(str, default_folders()))}"


def is_compressed(name: str) -> bool:
    return name.endswith((".zst", ".gz"))


def is_session_log(start: bytes) -> bool:
    records = [_decoded(line) for line in start.split(b"\n")[:50]]
    if not any(records):  # the first line is cut off, as one with a pasted image is
        return any(f'"{mark}"'.encode() in start for mark in _MARKS)
    has_rows = any({"command", "args"} & record.keys() for record in records)
    return not has_rows and any(_MARKS & record.keys() for record in records)


def _decoded(line: bytes) -> dict[str, Any]:
    try:
        return _record(line.removeprefix(codecs.BOM_UTF8))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}


class History:
    """The calls that matter: prompts, refusals and edits. The others are only counted.

    Attributes:
        unasked: How many calls nobody was asked about, by why not.
        skipped: Records that hold neither a call nor its answer.
        damaged: Files that could not be read to their end.
    """

    def __init__(self, heard: Callable[[PastMessage], object] = lambda message: None) -> None:
        self.unasked: Counter[Unasked] = Counter()
        self.skipped = self.damaged = self.files = 0
        self.has_codex_prompts = False
        self._heard = heard
        self._calls: list[PastCall] = []
        self._began_at_once: set[str] = set()
        self._seen: set[tuple[str, str]] = set()
        self._sessions: dict[str, Session] = {}

    def calls(self) -> list[PastCall]:
        """By time. A slow command is taken to have a rule if its like was ever seen to begin with no wait."""
        for call in self._calls:
            if call.commands and call.commands <= self._began_at_once and not call.unasked:
                call.unasked = BY_ITSELF
                self.unasked[BY_ITSELF] += 1
        return sorted(self._calls, key=lambda call: call.at or 0)

    def workspace(self, session: str) -> str:
        return self._sessions[session].workspace

    def read_paths(self, paths: Sequence[Path], update: Callable[[int, int], None]) -> None:
        """Each is a log or a folder of them. A session's own log goes before those of its subagents."""
        named = [(path, path.name) for path in paths if path.is_file()]
        for folder in paths:
            found = [
                path for path in folder.rglob("*.jsonl*") if path.name.endswith(_SUFFIXES) and path.is_file()
            ]
            found.sort(key=lambda path: (len(path.parts), path.name.startswith("agent-"), path))
            named += [(path, str(path.relative_to(folder))) for path in found]
        for done, (path, name) in enumerate(named):
            update(done, len(named))
            try:
                with _open(path) as lines:
                    self.read(name, lines)
            except (OSError, EOFError, zstd.ZstdError, zlib.error):
                self.damaged += 1

    def read(self, name: str, lines: Iterable[bytes]) -> None:
        self.files += 1
        claude, codex = ClaudeLog(name, self._sessions), CodexLog(name, self._sessions)
        try:
            for number, line in enumerate(lines, 1):
                used = not line.strip()
                log: LogFile = codex if "payload" in (record := _decoded(line)) else claude
                log.line = number
                with suppress(KeyError, TypeError, AttributeError, ValueError, OverflowError, RecursionError):
                    used = used or log.take(record)  # a record of another shape raises one of those
                self.skipped += not used
        finally:
            self._keep(claude)
            self._began_at_once |= claude.began_at_once
            self._keep(codex)
            self.has_codex_prompts |= any(call.unasked is None for call in codex.calls.values())

    def _keep(self, log: LogFile) -> None:
        log.finish()
        for message in log.messages:
            if self._is_new(message.id, message.session):
                self._heard(message)
        for call in log.calls.values():
            if not self._is_new(call.id, call.session):
                continue
            if call.unasked:
                self.unasked[call.unasked] += 1
                call.args = call.args if call.answer == "no" else {}
            if not call.unasked or call.answer == "no" or call.edits:
                self._calls.append(call)

    def _is_new(self, id: str, session: str) -> bool:
        """A resumed or forked session repeats earlier records. Only a long id is known to be unique."""
        key = id, "" if len(id) > 20 else session
        if key in self._seen:
            return False
        self._seen.add(key)
        return True


def _open(path: Path) -> BufferedIOBase | BinaryIO:
    if path.suffix == ".zst":
        return zstd.open(path)
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb")
