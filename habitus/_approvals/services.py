"""What the calls of all users are read and reviewed with."""

import hashlib
import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import anyio
import msgspec
from anyio.lowlevel import RunVar

from habitus_codecs.call import Call, Effect
from habitus_codecs.config import ApprovalConfig

from .review import Assessor, Reviewer

if TYPE_CHECKING:
    from habitus_codecs.calls import CallReader

T = TypeVar("T")

# The settings that change a call's keys.
KEYED_BY = ("signatures", "shell", "editing", "shell_tools", "tools")
LOAD_TIMEOUT = 60.0  # Seconds. Importing the call reader is slow on a busy machine, and happens only once.
_READER_THREADS = 4

# Each event loop gets a limiter of our own, so that a host's busy thread pool cannot stall a check.
_limiter = RunVar[anyio.CapacityLimiter]("readers")
_canonical = msgspec.json.Encoder(order="sorted").encode


class CallServices:
    """The call reader, which is loaded on first use, and the host's reviewer and assessor.

    `host_reviews` says whether the host has a reviewer. A process that is only attached to the host's
    database, such as the command line, may know that without having a `reviewer` to call.
    """

    def __init__(
        self,
        config: ApprovalConfig,
        secret: bytes,
        files: Sequence[str],
        reviewer: Reviewer | None,
        assessor: Assessor | None,
        host_reviews: bool,
    ) -> None:
        self.reviewer, self.assessor, self.host_reviews = reviewer, assessor, host_reviews
        self._config, self._secret = config, secret
        # The paths are made absolute now, since the process may change its directory before its first call.
        self._protected = (*files, *[os.path.abspath(os.path.expanduser(path)) for path in config.protected])
        self._reader: CallReader | None = None
        keyed_by = tuple(getattr(config, name) for name in KEYED_BY)
        self._settings = hashlib.blake2b(_canonical(keyed_by), key=secret, digest_size=4).hexdigest()

    def settings_digest(self, effect: Effect | None = None) -> str:
        """Return a name for all that a call's keys depend on besides the call, as `Entry.reader` keeps it."""
        return f"{self._settings} {effect}" if effect else self._settings

    async def read(self, tool: str, args: object, *, timeout: float, **where: Any) -> Call:
        """Read a call, on a thread if it needs more file work than the host's loop should wait for.

        `where` holds the other arguments of `CallReader.read`. This raises `TimeoutError` after `timeout`
        seconds, which do not include loading the reader. A cancellation leaves the thread to end by itself.
        """
        if self._reader is None:
            self._reader = await _on_thread(self._load_reader, LOAD_TIMEOUT)
        elif call := self._reader.try_read(tool, args, **where):
            return call
        return await _on_thread(partial(self._reader.read, tool, args, **where), timeout)

    def _load_reader(self) -> "CallReader":
        from habitus_codecs.calls import CallReader

        return self._reader or CallReader(self._config, self._secret, self._protected)


async def _on_thread(work: Callable[[], T], timeout: float) -> T:
    """Run `work` on one of the readers' threads, or raise `TimeoutError` and abandon it."""
    limiter = _limiter.get(None) or anyio.CapacityLimiter(_READER_THREADS)
    _limiter.set(limiter)
    with anyio.fail_after(timeout):
        return await anyio.to_thread.run_sync(work, limiter=limiter, abandon_on_cancel=True)


def comparable(args: object) -> bytes:
    """Return a call's arguments as bytes that are equal for equal arguments.

    Arguments that are too large, or are not JSON, get random bytes, and so never pass for a replay.
    """
    from habitus_codecs.calls import flaw

    with suppress(TypeError, ValueError, OverflowError):
        if not flaw(args):
            return _canonical(args)
    return secrets.token_bytes(16)
