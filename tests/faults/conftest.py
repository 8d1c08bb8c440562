import anyio
import pytest
import trio

from habitus_actors.storage import sqlite, sqlite_file


@pytest.fixture
def unhurried(monkeypatch):
    """For tests that cut no power and hold no lock: no commit waits for the disk, and no load ends a wait."""
    monkeypatch.setattr(sqlite_file, "_PRAGMAS", (*sqlite_file._PRAGMAS, "synchronous = OFF"))
    monkeypatch.setattr(sqlite, "PATIENCE", 60)
    monkeypatch.setattr(sqlite, "_READER_PATIENCE", 60)


@pytest.fixture
def deterministic(monkeypatch, unhurried):
    """Thread hops run in line, so that the seed of trio's scheduler fixes a whole run."""

    async def in_line(step, *args, **options):
        await anyio.lowlevel.checkpoint()
        try:
            return step(*args)
        finally:
            await anyio.lowlevel.cancel_shielded_checkpoint()

    monkeypatch.setattr(anyio.to_thread, "run_sync", in_line)
    monkeypatch.setattr("habitus_actors.storage.sqlite.in_thread", in_line)
    monkeypatch.setattr("sqlite_anyio.sqlite._cancellation_enabled", False)
    monkeypatch.setattr(trio._core._run, "_ALLOW_DETERMINISTIC_SCHEDULING", True)
