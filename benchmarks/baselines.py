"""Other designs behind the same handles: the same classifier, rules, rows and durability, and no actors."""

import asyncio
import sqlite3
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

import aiosqlite
import anyio

import habitus
from habitus_actors.preferences.decide import Outcome, decide
from habitus_actors.preferences.state import Receipt, ScopeState
from habitus_actors.storage import revisions
from habitus_actors.storage.scopes import Decide, write
from habitus_actors.storage.vaults import Vault
from habitus_codecs.messages import Begin, Complete, Message

PRAGMAS = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(PRAGMAS)
    return connection


class Direct:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute, self.vaults = connection.execute, OrderedDict()

    def rows(self, sql: str, *params: object) -> list[tuple]:
        return self._execute(sql, params).fetchall()

    def run(self, sql: str, *params: object) -> int:
        return self._execute(sql, params).rowcount

    def commit(self) -> None:
        self._execute("COMMIT")


@asynccontextmanager
async def actors(app: habitus.App, path: Path) -> AsyncIterator[None]:
    yield


@asynccontextmanager
async def blocking(app: habitus.App, path: Path) -> AsyncIterator[None]:
    """One transaction for each event, on the event loop."""

    async def ask(scope: bytes, message: Message, control: bool) -> Outcome:
        await anyio.lowlevel.checkpoint()
        tx.run("BEGIN IMMEDIATE")
        ruling = Decide(app._gateway.engine.rules, scope, message).run(tx)
        tx.commit()
        return ruling.answer

    with closing(connect(path)) as connection:
        tx, app._gateway.scope = Direct(connection), ask
        yield
        del app._gateway.scope


class _Prefetched:
    """Serves the rules the rows that were read for them, and collects their statements."""

    def __init__(self, receipts: dict[bytes, Receipt], vaults: dict[bytes, Vault]) -> None:
        self._receipts, self.vaults, self.statements = receipts, vaults, []

    def rows(self, sql: str, *params: object) -> list[tuple]:
        self.statements.append((sql, params))
        return []

    def receipt(self, id: bytes) -> Receipt | None:
        return self._receipts.get(id)

    def everywhere(self) -> None:
        return None

    def run(self, sql: str, *params: object) -> int:
        self.statements.append((sql, params))
        return 1


@asynccontextmanager
async def locked(app: habitus.App, path: Path) -> AsyncIterator[None]:
    """One transaction for each event, through aiosqlite behind one lock."""
    lock = asyncio.Lock()

    async def ask(scope: bytes, m: Message, control: bool) -> Outcome:
        turn = m.utterance.id if isinstance(m, Begin) else m.id if isinstance(m, Complete) else m.turn
        async with lock:
            await db.execute("BEGIN IMMEDIATE")
            [(alias, key, revision, body)] = await db.execute_fetchall(
                "SELECT alias, key, revision, body FROM keys JOIN scopes ON vault = alias WHERE id = ?",
                (scope,),
            )
            vault = Vault(alias, key)
            found = await db.execute_fetchall(
                "SELECT body FROM receipts WHERE vault = ? AND id = ?",
                (alias, vault.hide(turn[len(scope) :])),
            )
            rows = _Prefetched({turn: vault.open(found[0][0], Receipt)} if found else {}, {scope: vault})
            state = vault.open(body, ScopeState)
            ruling = decide(app._gateway.engine.rules, rows, scope, revisions.held(revision), state, m)
            write(rows, [ruling.commit])
            for statement in rows.statements:
                await db.execute(*statement)
            await db.execute("COMMIT")
        return ruling.answer

    async with aiosqlite.connect(path, isolation_level=None) as db:
        await db.executescript(PRAGMAS)
        app._gateway.scope = ask
        yield
        del app._gateway.scope
