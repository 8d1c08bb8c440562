"""What a store must offer, and what an operation is."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence, Sized
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from msgspec import DecodeError, Struct, json, msgpack

from habitus_codecs.errors import HabitusError

T = TypeVar("T", covariant=True)
B = TypeVar("B")
Progress = Callable[[int, int], object]  # gets the rows that are done, and their total
PAGE = 2048  # rows that `Tx.pages` yields at a time
MAX_PARAMETERS = 900  # for one IN list
_ROWS_IN_A_STATEMENT = 128
NO_SERVER_BACKUP = "back up PostgreSQL with its own tools, such as pg_dump --schema=habitus"


class Tx(Protocol):
    """A connection, used from the writer's thread. Statements take `?` parameters."""

    Error: type[Exception]  # the driver's
    skip_locked: str  # the clause that makes a SELECT claim its rows, where writers run side by side
    begin_snapshot: str  # the statement after which reads see one moment, until `rollback`
    row_address: str  # the hidden column that finds a row within one statement
    scrubs: bool  # the same as `Store.scrubs`
    vaults: OrderedDict[bytes, Any]  # a cache, which `vaults.py` keeps

    def rows(self, sql: str, *params: object) -> list[tuple[Any, ...]]:
        """Run a query, and return all its rows."""

    def run(self, sql: str, *params: object) -> int:
        """Run a statement, and return how many rows it changed."""

    def pages(self, sql: str) -> Iterator[list[tuple[Any, ...]]]:
        """Yield a long result in pages. Call it inside a transaction, which may go on with other work."""

    def begin(self, users: set[bytes]) -> None:
        """Start a transaction in which nobody else writes these users' rows, or raise `Locked`."""

    def commit(self) -> None: ...

    def rollback(self) -> None:
        """Undo the open transaction, if there is one."""

    def describe(self, error: Exception) -> str:
        """Put a driver's error in words, with no secret or stored value in them."""


class Op(Struct, Generic[T], frozen=True):
    """A piece of work on the database. It changes nothing else, since it may run again after a rollback."""

    writes: ClassVar[bool] = True
    bulky: ClassVar[bool] = False  # it may run thousands of statements, and refuses nothing

    def user(self) -> bytes | None:
        """Return the digest of the user to lock. With None, the operation must skip rows that are locked."""
        return None

    def run(self, tx: Tx) -> T:
        raise NotImplementedError


class Read(Op[T], frozen=True):
    """An operation that changes nothing, and so needs neither the write lock nor a transaction."""

    writes: ClassVar[bool] = False


class Diagnosis(Struct, frozen=True):
    """What a check of the database found. `store` names the database engine and its version."""

    store: str
    schema: int
    problems: tuple[str, ...]


class Store(Protocol):
    """A database, as the writer sees it. There is one for SQLite and one for PostgreSQL."""

    files: tuple[str, ...]  # which no tool call may learn to touch
    scrubs: bool  # whether a purge takes wiped keys out of the database's files
    patience: float  # for how many seconds a write that is `Locked` out should be tried again

    async def run(self, ops: Sequence[Op[Any]]) -> list[object]:
        """Commit a batch. An operation that failed has its exception in place of its result."""

    async def purge(self) -> bool:
        """Scrub the wiped keys if a forget has asked for it. False means that it is still pending.

        It may raise `Locked`.
        """

    async def diagnose(self) -> Diagnosis:
        """Look through the whole database for damage."""

    async def backup(self, target: Path) -> None:
        """Write a consistent copy to a new, private file."""

    async def close(self) -> None: ...


def under(prefix: bytes) -> tuple[bytes, bytes]:
    """Return the bounds, for BETWEEN, of the ids that start with a user's or a scope's digest."""
    return prefix, prefix + b"\xff" * 32


def decoded(body: bytes, kind: type[B]) -> B | None:
    """Decode a stored body, or return None if it is damaged."""
    try:
        # JSON starts in ASCII, and no struct or text in MessagePack does.
        return (json if body[:1].isascii() else msgpack).decode(body, type=kind)  # type: ignore[no-any-return]
    except (DecodeError, TypeError, UnicodeError, AttributeError):
        return None


class Damaged(HabitusError):
    """A stored row cannot be decrypted or decoded."""

    def __init__(self, *_: object) -> None:
        super().__init__("unavailable", "a stored row is damaged; run `habitus doctor`")


class Locked(HabitusError):
    """Another process holds the write lock. Nothing was done, so it is safe to try again.

    A store waits only for a moment before it says so, because reads share its connection.
    """

    def __init__(self, *_: object) -> None:
        super().__init__("unavailable", "another process holds the database's lock")


def required(body: bytes, kind: type[B]) -> B:
    """Decode a stored body, or raise `Damaged`."""
    if (value := decoded(body, kind)) is None:
        raise Damaged
    return value


def marks(params: Sized) -> str:
    """Return one `?` for each parameter, with commas between."""
    return ",".join("?" * len(params))


def insert(tx: Tx, table: str, rows: Sequence[tuple[object, ...]], tail: str = "") -> int:
    """Insert rows, and return how many changed.

    `table` is a name with its columns, such as `meta (name, body)`. `tail` is any ON CONFLICT clause.
    """
    return values(tx, f"INSERT INTO {table} {{}} {tail}", rows) if rows else 0


def values(tx: Tx, sql: str, rows: Sequence[tuple[object, ...]]) -> int:
    """Run `sql` with the rows as a VALUES list in place of its `{}`.

    This takes fewer steps than `executemany`, and each step must win the GIL back from a busy event loop.
    """
    changed = 0
    for start in range(0, len(rows), _ROWS_IN_A_STATEMENT):
        chunk = rows[start : start + _ROWS_IN_A_STATEMENT]
        changed += tx.run(_with_values(sql, len(chunk), len(chunk[0])), *chain.from_iterable(chunk))
    return changed


@lru_cache(maxsize=512)
def _with_values(sql: str, rows: int, columns: int) -> str:
    """Fill the `{}` in `sql` with a VALUES list of that many rows and columns of `?`."""
    row = f"({marks(range(columns))})"
    return sql.format("VALUES " + ",".join([row] * rows))
