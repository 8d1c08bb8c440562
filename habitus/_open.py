"""Opens the runtime in the caller's event loop."""

import logging
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from importlib import import_module
from os import PathLike
from typing import TypeVar

import anyio
import msgspec

from habitus_actors.engine import MemoryChoice, running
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
from ._approvals.desk import Desk
from ._approvals.review import Assessor, Reviewer
from ._link.link import Link
from ._link.policy import Policy

T = TypeVar("T")
Database = str | PathLike[str]
Clock = Callable[[], int]
LONG_UPGRADE = 1.0  # seconds


def wall_clock() -> int:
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
    config = checked(Config() if config is None else config)
    if isinstance(memory, str) and memory != "builtin":
        raise HabitusError("invalid-input", 'memory is a habitus.Memory, "builtin" or None')
    if reviewer is None and config.approvals.reviewer:
        reviewer = _http_reviewer(config.approvals.reviewer)
    if reviewer is None and config.approvals.enabled and config.approvals.review == "required":
        logging.getLogger("habitus").warning(
            "approval learning is on, but with no reviewer it releases nothing: set approvals.reviewer, "
            'or approvals.review = "none"'
        )
    return _run(database, policy, config, reviewer, assessor, memory, clock)


def attach(
    database: Database, *, policy: Policy | None = None, clock: Clock = wall_clock
) -> AbstractAsyncContextManager[App]:
    """Work beside a host, under the config that it stored. It creates no database, and runs no upkeep."""
    return _run(database, policy, None, None, None, None, clock)


@asynccontextmanager
async def _run(
    database: Database,
    policy: Policy | None,
    config: Config | None,
    reviewer: Reviewer | None,
    assessor: Assessor | None,
    memory: MemoryChoice,
    clock: Clock,
) -> AsyncIterator[App]:
    if not isinstance(policy, Policy | None):
        raise HabitusError("invalid-input", "policy must be a habitus.Policy")
    if type(clock()) is not int:
        raise HabitusError("invalid-input", "clock must return whole epoch milliseconds")
    attached = config is None
    store = await open_store(database, create=not attached)
    try:
        meta = await _once(store, Meta())
        config = _stored(meta.get("config", b"{}")) if config is None else config
        pending = Pending(folder_for(store.files, meta["secret"]))
        async with running(store, pending, config, clock) as engine:
            if not attached:
                removals = (
                    None if memory is None else [name for name in REMOVAL_METHODS if hasattr(memory, name)]
                )
                await publish(
                    engine.supervisor, engine.writer, Publish(config, reviewer is not None, removals)
                )
                engine.start_background(memory)
            link = Link(engine, meta["secret"], policy or Policy())
            reviews = meta.get("reviewer") == b"true" if attached else reviewer is not None
            files = (*store.files, str(pending.folder))
            yield App(link, Desk(config.approvals, meta["secret"], files, reviewer, assessor, reviews))
    finally:
        await store.close()


async def open_store(database: Database, *, create: bool) -> Store:
    """It upgrades an older schema, unless an older host has the database open."""
    url = server_url(database)
    with _upgrade_progress() as upgrade:
        if url is None:
            return await open_sqlite(database, create=create, upgrade=upgrade)
        require_psycopg()
        from habitus_actors.storage.postgres.store import PostgresStore

        return await PostgresStore.open(url, create=create, upgrade=upgrade)


@contextmanager
def _upgrade_progress() -> Iterator[Progress]:
    """Silent for a short upgrade. A long one shows on a terminal, and elsewhere says once that it runs."""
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
        raise HabitusError("invalid-input", "a postgresql:// URL needs Habitus's `postgres` extra") from None


async def _once(store: Store, op: Op[T]) -> T:
    """Before there is a writer."""
    [result] = await store.run([op])
    if isinstance(result, Exception):
        raise result
    return result  # type: ignore[return-value]


def _stored(body: bytes) -> Config:
    try:
        return msgspec.json.decode(body, type=Config)
    except msgspec.DecodeError as error:
        raise HabitusError("schema-too-new", f"this Habitus cannot read the host's config: {error}") from None


def _http_reviewer(config: ReviewerConfig) -> Reviewer:
    try:
        from ._approvals.review_http import HttpReviewer
    except ImportError:
        raise HabitusError("invalid-input", "approvals.reviewer needs Habitus's `review` extra") from None
    return HttpReviewer(config)
