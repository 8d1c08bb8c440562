"""What all users' approvals are read and reviewed with. The call reader loads on first use, on a thread."""

import hashlib
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import anyio
import msgspec
from anyio.lowlevel import RunVar

from habitus_codecs.call import Call, Effect
from habitus_codecs.config import ApprovalConfig

from .review import Assessor, Reviewer

if TYPE_CHECKING:
    from habitus_codecs.calls import CallReader

# For each event loop, and our own, so that a host's busy thread pool cannot stall a check.
_threads = RunVar[anyio.CapacityLimiter]("readers")
_canonical = msgspec.json.Encoder(order="sorted").encode


class CallServices:
    def __init__(
        self,
        config: ApprovalConfig,
        secret: bytes,
        files: Sequence[str],
        reviewer: Reviewer | None,
        assessor: Assessor | None,
        host_reviews: bool,
    ) -> None:
        self.reviewer, self.assessor = reviewer, assessor
        self.host_reviews = host_reviews  # whether the host has one, which an attached process cannot call
        # Now, since the process may change its directory before its first call.
        protected = [os.path.abspath(os.path.expanduser(path)) for path in config.protected]
        self._given = config, secret, (*files, *protected)
        self._reader: CallReader | None = None
        keyed_by = config.signatures, config.shell, config.editing, config.shell_tools, config.tools
        self._settings = hashlib.blake2b(_canonical(keyed_by), key=secret, digest_size=4).hexdigest()

    def reader(self, effect: Effect | None = None) -> str:
        """A name for all that a call's keys depend on, besides the call."""
        return f"{self._settings} {effect}" if effect else self._settings

    async def read(self, tool: str, args: object, **where: Any) -> Call:
        """On a thread, if it needs more file work than the host's loop should wait for."""
        if self._reader and (call := self._reader.glance(tool, args, **where)):
            return call
        _threads.set(limiter := _threads.get(None) or anyio.CapacityLimiter(4))
        read = partial(self._read, tool, args, **where)
        return await anyio.to_thread.run_sync(read, limiter=limiter, abandon_on_cancel=True)

    def _read(self, tool: str, args: object, **where: Any) -> Call:
        from habitus_codecs.calls import CallReader

        self._reader = self._reader or CallReader(*self._given)
        return self._reader.read(tool, args, **where)


def content(args: object) -> bytes:
    """Arguments that cannot be compared quickly match nothing."""
    from habitus_codecs.calls import flaw

    with suppress(TypeError, ValueError, OverflowError):
        if not flaw(args):
            return _canonical(args)
    return secrets.token_bytes(16)
