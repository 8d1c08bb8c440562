import anyio
import pytest
import trio


@pytest.fixture
def deterministic(monkeypatch):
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
