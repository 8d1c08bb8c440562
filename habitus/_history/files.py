"""Finds the agents' logs, and reads them into one history."""

import codecs
import gzip
import os
import pickle
import sys
import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from io import BufferedIOBase
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, Self

import msgspec
from msgspec.structs import replace

from habitus_codecs.errors import HabitusError

from .claude import ClaudeLog
from .codex import CodexLog
from .headroom import require_headroom
from .long_lines import bounded_lines
from .records import BY_ITSELF, LogFile, PastCall, PastMessage, Session, Unasked

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_SUFFIXES = (".jsonl", ".jsonl.zst", ".jsonl.gz")
_SETTLE_BYTES = 1 << 20  # of a log, after which its settled calls are put away
_IN_MEMORY_BYTES = 4 << 20  # of the calls that were put away
# A record of another shape raises one of these.
_UNKNOWN_SHAPE = (KeyError, TypeError, AttributeError, ValueError, OverflowError, RecursionError)
# Fields that only an agent's own log has.
_MARKS = {"sessionId", "leafUuid", "parentUuid", "snapshot", "payload"}
_record = msgspec.json.Decoder(dict[str, Any]).decode


def default_folders() -> list[Path]:
    """Return the folders in which the agents keep their logs, as their own variables name them."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    codex = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()
    return [claude / "projects", codex / "sessions", codex / "archived_sessions"]


def no_history() -> str:
    """Return the message for a machine on which no log was found."""
    return f"found no history of Claude Code or Codex in {', '.join(map(str, default_folders()))}"


def is_compressed(name: str) -> bool:
    return name.endswith((".zst", ".gz"))


def is_session_log(start: bytes) -> bool:
    """Whether a file that starts with these bytes is an agent's own log, and not a list of calls."""
    records = [_decoded(line) for line in start.split(b"\n")[:50]]
    if not any(records):  # the first line is cut off, as one with a pasted image is
        return any(f'"{mark}"'.encode() in start for mark in _MARKS)
    has_rows = any({"command", "args"} & record.keys() for record in records)
    return not has_rows and any(_MARKS & record.keys() for record in records)


def _decoded(line: bytes) -> dict[str, Any]:
    """Return a line's record, which is empty if the line is not a JSON object."""
    try:
        return _record(line.removeprefix(codecs.BOM_UTF8))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}


class History:
    """The calls in some logs. Use it in a `with` block, read the logs, and then go through `calls`.

    Only prompts, refusals and edits are kept. Each message that a person typed is given to `on_message`.

    Attributes:
        call_count: All the calls that were read.
        dropped: How many of them are not kept, by why nobody was asked about them.
        skipped: Records that hold neither a call nor its answer.
        damaged: Files that could not be read to their end.
    """

    def __init__(self, on_message: Callable[[PastMessage], object] = lambda message: None) -> None:
        self.dropped: Counter[Unasked] = Counter()
        self.call_count = self.skipped = self.damaged = self.files = 0
        self.has_codex_prompts = False
        self._on_message = on_message
        self._kept = _CallSpool()
        self._began_at_once: set[str] = set()  # commands that ran with no wait in a mode that asks
        self._seen: set[int] = set()  # the hashes of ids, which take less memory than the ids
        self._sessions: dict[str, Session] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._kept.close()

    @property
    def kept_count(self) -> int:
        return self.call_count - self.dropped.total()

    def calls(self) -> Iterator[PastCall]:
        """Yield the kept calls by time.

        A slow command is taken to have been allowed by a rule, if its like was ever seen to begin at once.
        """
        self._seen.clear()  # reading is over, and what follows needs the memory
        for call in self._kept.by_time():
            if call.commands and call.commands <= self._began_at_once and not call.unasked:
                call.unasked = BY_ITSELF
            yield call

    def workspace(self, session: str) -> str:
        return self._sessions[session].workspace

    def read_paths(self, paths: Sequence[Path], update: Callable[[int, int], None]) -> None:
        """Read logs and folders of logs, and report the progress to `update`."""
        logs = _logs_in(paths)
        for done, (path, name) in enumerate(logs):
            update(done, len(logs))
            try:
                with _open(path) as source:
                    self.read(name, source)
            except (OSError, EOFError, zstd.ZstdError, zlib.error):
                self.damaged += 1

    def read(self, name: str, source: BufferedIOBase | BinaryIO) -> None:
        """Read one log. If reading fails, the calls before the failure are still kept."""
        self.files += 1
        claude, codex = ClaudeLog(name, self._sessions), CodexLog(name, self._sessions)
        unsettled_bytes = 0
        try:
            for number, line in enumerate(bounded_lines(source), 1):
                record = _decoded(line)
                log: LogFile = codex if "payload" in record else claude
                log.line = number
                if line.strip() and not _take(log, record):
                    self.skipped += 1
                unsettled_bytes += len(line)
                if unsettled_bytes > _SETTLE_BYTES:
                    self._settle(claude, codex, at_end=False)
                    unsettled_bytes = 0
        finally:
            self._settle(claude, codex, at_end=True)

    def _settle(self, claude: ClaudeLog, codex: CodexLog, *, at_end: bool) -> None:
        """Take the messages and the settled calls out of a file's two readers."""
        require_headroom()
        for log in claude, codex:
            for message in log.messages:
                if self._is_new(message.id, message.session):
                    self._on_message(message)
            log.messages.clear()
            for call in log.pop_settled(at_end=at_end):
                self.has_codex_prompts |= log is codex and call.unasked is None
                if self._is_new(call.id, call.session):
                    self._keep_or_drop(call)
        self._began_at_once |= claude.began_at_once

    def _keep_or_drop(self, call: PastCall) -> None:
        self.call_count += 1
        if call.unasked and call.answer != "no":
            if not call.edits:
                self.dropped[call.unasked] += 1
                return
            call.args = {}  # all that matters is that a file changed
        self._kept.add(call)

    def _is_new(self, id: str, session: str) -> bool:
        """Note an id, and return whether it is the first of its kind.

        A resumed or forked session repeats earlier records. Only a long id is unique across sessions.
        """
        key = hash(id if len(id) > 20 else (id, session))
        if key in self._seen:
            return False
        self._seen.add(key)
        return True


class _CallSpool:
    """Holds calls until they are wanted in order. Past a few megabytes they go to a file with no name."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._times, self._offsets = array("q"), array("q")

    def add(self, call: PastCall) -> None:
        try:
            pickled = pickle.dumps(call)
        except RecursionError:  # no call with arguments this deep is ever learned
            pickled = pickle.dumps(replace(call, args={}))
        try:
            self._offsets.append(self._file.seek(0, os.SEEK_END))
            self._file.write(pickled)
        except OSError as error:  # which must not pass for a damaged log
            raise HabitusError("unavailable", f"a temporary file failed: {error.strerror}") from None
        self._times.append(call.at or 0)

    def by_time(self) -> Iterator[PastCall]:
        for index in array("q", sorted(range(len(self._times)), key=self._times.__getitem__)):
            self._file.seek(self._offsets[index])
            yield pickle.load(self._file)

    def close(self) -> None:
        self._file.close()


def _take(log: LogFile, record: dict[str, Any]) -> bool:
    """Give a record to a log's reader, and return whether the record was of any use."""
    try:
        return log.take(record)
    except _UNKNOWN_SHAPE:
        return False


def _logs_in(paths: Sequence[Path]) -> list[tuple[Path, str]]:
    """Return each log with the name to show for it. A session's own goes before those of its subagents."""
    logs = [(path, path.name) for path in paths if path.is_file()]
    for folder in paths:
        found = [
            path for path in folder.rglob("*.jsonl*") if path.name.endswith(_SUFFIXES) and path.is_file()
        ]
        found.sort(key=lambda path: (len(path.parts), path.name.startswith("agent-"), path))
        logs += [(path, str(path.relative_to(folder))) for path in found]
    return logs


def _open(path: Path) -> BufferedIOBase | BinaryIO:
    if path.suffix == ".zst":
        return zstd.open(path)
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb")
