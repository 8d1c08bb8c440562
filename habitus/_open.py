"""Opens the runtime in the caller's event loop."""

import logging
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext
from importlib import import_module
from os import PathLike
from typing import TypeVar

import anyio
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from habitus_actors.engine import Engine, MemoryChoice, running
from habitus_actors.publishing import publish
from habitus_actors.storage.address import server_url
from habitus_actors.storage.jobs import REMOVAL_METHODS
from habitus_actors.storage.pending import Pending, folder_for
from habitus_actors.storage.sqlite import SqliteStore
from habitus_actors.storage.store import Op, Progress, Store
from habitus_actors.storage.upkeep import Meta, Publish
from habitus_codecs.config import Config, ReviewerConfig, checked
from habitus_codecs.errors import HabitusError

from ._app import App
from ._approvals.review import Assessor, Reviewer
from ._approvals.services import KEYED_BY, CallServices
from ._extras import needs_extra
from ._gateway.gateway import Gateway
from ._gateway.policy import Policy
from ._learners import Learner, announced, live_learner

T = TypeVar("T")
Database = str | PathLike[str]
Clock = Callable[[], int]
LONG_UPGRADE = 1.0  # seconds


def wall_clock() -> int:
    """Return the system's time in epoch milliseconds."""
    return time.time_ns() // 1_000_000


def open(
    database: Database,
    *,
    policy: Policy | None = None,
    config: Config | None = None,
    reviewer: Reviewer | None = None,
    assessor: Assessor | None = None,
    memory: MemoryChoice = "builtin",
    clock: Clock = wall_clock,
) -> AbstractAsyncContextManager[App]:
    """Run as the host, on trio or asyncio, creating the database if need be.

    `database` is a SQLite file's path, or a `postgresql://` URL. With no `policy` everything is denied.
    With `memory=None` promotions wait in the outbox. `clock` gives epoch milliseconds. Leaving the block,
    by cancellation too, finishes the work that has started.
    """
    host = _host(Config() if config is None else config, reviewer, assessor, memory)
    return _run(database, policy, host, clock)


def open_as_guest(
    database: Database, *, policy: Policy, config: Config, clock: Clock = wall_clock
) -> AbstractAsyncContextManager[App]:
    """Run as a host whose config is only a default, and so must not replace one that is stored.

    It uses the stored settings for preferences, since its own might expire what those settings keep. With no
    settings for approvals it releases nothing, but reads calls as the host does, so that a denial is exact.
    """
    return _run(database, policy, replace(_host(config, None, None, "builtin"), is_guest=True), clock)


def attach(
    database: Database, *, policy: Policy | None = None, clock: Clock = wall_clock
) -> AbstractAsyncContextManager[App]:
    """Work beside a host, under the config that it stored. It creates no database, and runs no upkeep."""
    return _run(database, policy, None, clock)


class _Host(Struct, frozen=True):
    """What a host brings, and an attached process lacks."""

    config: Config
    reviewer: Reviewer | None
    assessor: Assessor | None
    memory: MemoryChoice
    is_guest: bool = False


def _host(
    config: Config, reviewer: Reviewer | None, assessor: Assessor | None, memory: MemoryChoice
) -> _Host:
    """Check what a host has given, and build the reviewer that its config names."""
    config = checked(config)
    if isinstance(memory, str) and memory != "builtin":
        raise HabitusError("invalid-input", 'memory is a habitus.Memory, "builtin" or None')
    if reviewer is None and config.approvals.reviewer:
        reviewer = _http_reviewer(config.approvals.reviewer)
    if reviewer is None and config.approvals.enabled and config.approvals.review == "required":
        logging.getLogger("habitus").warning(
            "approval learning is on, but with no reviewer it releases nothing: set approvals.reviewer, "
            'or approvals.review = "none"'
        )
    return _Host(config, reviewer, assessor, memory)


@asynccontextmanager
async def _run(
    database: Database, policy: Policy | None, host: _Host | None, clock: Clock
) -> AsyncIterator[App]:
    """Open the store and run the actors for as long as the block lasts. With no `host`, only attach."""
    if not isinstance(policy, Policy | None):
        raise HabitusError("invalid-input", "policy must be a habitus.Policy")
    if type(clock()) is not int:
        raise HabitusError("invalid-input", "clock must return whole epoch milliseconds")
    store = await open_store(database, create=host is not None)
    try:
        meta = await _once(store, Meta())
        pending = Pending(folder_for(store.files, meta["secret"]))
        learners = pending.folder.with_suffix(".learning")
        config, has_reviewer = _as_host(host, meta) if host else _as_attached(meta, live_learner(learners))
        learns = host and config.approvals.enabled
        with announced(learners, Learner(config.approvals, has_reviewer)) if learns else nullcontext():
            async with running(store, pending, config, clock) as engine:
                if host:
                    await _start_hosting(engine, host, meta)
                reviewer, assessor = (host.reviewer, host.assessor) if host else (None, None)
                own_files = (*store.files, str(pending.folder))
                services = CallServices(
                    config.approvals, meta["secret"], own_files, reviewer, assessor, has_reviewer
                )
                yield App(Gateway(engine, meta["secret"], policy or Policy()), services)
    finally:
        await store.close()


def _as_host(host: _Host, meta: dict[str, bytes]) -> tuple[Config, bool]:
    """Return the config for a host to run under, and whether it has a reviewer."""
    config = _as_guest(host.config, _stored(meta)) if host.is_guest else host.config
    return config, host.reviewer is not None


def _as_guest(config: Config, stored: Config) -> Config:
    """Return a guest's config with what it takes from the stored one. `open_as_guest` says why."""
    if stored.preferences != Config().preferences:
        config = replace(config, preferences=stored.preferences)
    if config.approvals == Config().approvals:
        adopted = {name: getattr(stored.approvals, name) for name in (*KEYED_BY, "max_entries", "locked")}
        config = replace(config, approvals=replace(config.approvals, **adopted))
    return config


def _as_attached(meta: dict[str, bytes], learner: Learner | None) -> tuple[Config, bool]:
    """Return the config for an attached process to run under, and whether the host has a reviewer.

    The stored config is that of the host that started last. If that one has approvals off while an earlier
    one (`learner`) is still releasing calls, the earlier one's settings are the ones that matter.
    """
    config = _stored(meta)
    if learner and not config.approvals.enabled:
        return replace(config, approvals=learner.approvals), learner.has_reviewer
    return config, meta.get("reviewer") == b"true"


async def _start_hosting(engine: Engine, host: _Host, meta: dict[str, bytes]) -> None:
    """Store the host's settings for other processes to read, and start maintenance and the outbox."""
    memory = host.memory
    removals = None if memory is None else [name for name in REMOVAL_METHODS if hasattr(memory, name)]
    settings = Publish(engine.config, host.reviewer is not None, removals)
    defers_to_stored = host.is_guest and "config" in meta
    if not (defers_to_stored or settings.is_stored(meta)):
        await publish(engine.supervisor, engine.writer, settings)
    engine.start_background(memory)


async def open_store(database: Database, *, create: bool) -> Store:
    """Open a SQLite file or a PostgreSQL database. An older schema is upgraded, unless a host is using it."""
    url = server_url(database)
    with _upgrade_progress() as upgrade:
        if url is None:
            return await open_sqlite(database, create=create, upgrade=upgrade)
        require_psycopg()
        from habitus_actors.storage.postgres.store import PostgresStore

        return await PostgresStore.open(url, create=create, upgrade=upgrade)


@contextmanager
def _upgrade_progress() -> Iterator[Progress]:
    """Yield a function that shows a long upgrade's progress on a terminal, or else logs it once."""
    start, shown = time.monotonic(), ""

    def show(done: int, total: int) -> None:
        nonlocal shown
        if time.monotonic() - start < LONG_UPGRADE:
            return
        if sys.stderr and sys.stderr.isatty():
            print(f"\rUpgrading the database: {done / total:.0%}", end="", file=sys.stderr, flush=True)
            shown = "terminal"
        elif not shown:
            logging.getLogger("habitus").warning("upgrading the database, which has %d rows", total)
            shown = "log"

    try:
        yield show
    finally:
        if shown == "terminal":
            print(file=sys.stderr)


async def open_sqlite(path: Database, *, create: bool, upgrade: Progress | None) -> SqliteStore:
    with anyio.CancelScope(shield=True):  # a cancellation in between would leave the store open
        store = await SqliteStore.open(path, create=create, upgrade=upgrade)
    return store  # noqa: RET504 (mypy knows that a scope may swallow an exception)


def require_psycopg() -> None:
    try:
        import_module("psycopg")
    except ImportError:
        raise HabitusError("invalid-input", needs_extra("a postgresql:// URL", "postgres")) from None


async def _once(store: Store, op: Op[T]) -> T:
    """Run one operation on the store directly, for the time before the writer has started."""
    [result] = await store.run([op])
    if isinstance(result, Exception):
        raise result
    return result  # type: ignore[return-value]


def _stored(meta: dict[str, bytes]) -> Config:
    """Decode the config that a host has stored, or return the defaults if none has."""
    try:
        return msgspec.json.decode(meta.get("config", b"{}"), type=Config)
    except msgspec.DecodeError as error:
        raise HabitusError("schema-too-new", f"this Habitus cannot read the host's config: {error}") from None


def _http_reviewer(config: ReviewerConfig) -> Reviewer:
    """Build the reviewer that asks a model over HTTP, which needs an extra."""
    try:
        from ._approvals.review_http import HttpReviewer
    except ImportError:
        raise HabitusError("invalid-input", needs_extra("approvals.reviewer", "review")) from None
    return HttpReviewer(config)
