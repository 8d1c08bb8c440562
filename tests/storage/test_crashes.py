"""A bug is a crash that shows. Damage is not, and holds up nobody else."""

import anyio
import pytest

from habitus import HabitusError
from habitus_actors.storage import scopes, users
from habitus_actors.storage.store import Op
from tests.preferences.talk import ENGLISH, HostMemory, qualify, say, signals

pytestmark = [pytest.mark.anyio, pytest.mark.stores]


@pytest.fixture
def anyio_backend():
    return "trio"


class Spoil(Op, frozen=True):
    """Damage every scope that is stored so far."""

    table: str = "scopes"

    def run(self, tx):
        tx.run(f"UPDATE {self.table} SET body = ?", b'{"t')


async def test_a_bug_in_a_rule_crashes_its_actor_and_blames_no_row(app, ada, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(scopes, "decide", lambda *args: 1 / 0)
        with pytest.raises(HabitusError, match="crashed") as failure:
            await ada.status()
    assert "doctor" not in failure.value.message
    assert (await app.health()).restarts == {"scopes": 1}
    assert await signals(ada) == 0


async def test_damaged_scopes_keep_no_other_from_maintenance(opened, clock):
    async with opened(maintenance_batch_size=2) as app:
        for user in "abc":
            await say(app.user(user), ENGLISH)
        await app._gateway.store(Spoil())
        clock.advance(days=1)
        await say(app.user("sound"), ENGLISH)
        clock.advance(days=90)
        await app.maintain()
    clock.advance(days=1)
    async with opened(maintenance_batch_size=2) as app:
        for _ in range(2):
            await app.maintain()
        assert await signals(app.user("sound")) == 0
        assert (await app.health()).restarts == {}
        assert (await app.diagnose()).problems == ("damaged rows in scopes: 3",)


async def test_a_damaged_scope_keeps_no_other_from_the_outbox(opened):
    async with opened(memory=None) as app:
        await qualify(app.user("damaged"))
        await app._gateway.store(Spoil())
        await qualify(app.user("sound"))
    async with opened(memory=(memory := HostMemory())) as app:
        await app.maintain()
        assert [p.promotion for p in await app.user("sound").explain()] == ["submitted"]
        assert (await app.health()).restarts == {}
        assert {p.user for p in memory.proposals.values()} == {"damaged", "sound"}


@pytest.mark.parametrize("how", ["forget", "erase"])
@pytest.mark.parametrize("paused", [True, False])
async def test_a_damaged_scope_keeps_its_pause(opened, how, paused):
    async with opened() as app:
        await say(app.user("ada"), ENGLISH)
        await (app.user("ada").pause() if paused else app.user("ada").resume())
        await app._gateway.store(Spoil())
    async with opened() as app:
        await getattr(app.user("ada"), how)()
        assert (await app.user("ada").status()).paused == paused


async def test_a_damaged_signal_does_not_keep_its_scope_from_being_forgotten(app, ada, clock):
    await say(ada, ENGLISH)
    await app.maintain()
    await app._gateway.store(Spoil("signals"))
    clock.advance(days=91)
    assert (await ada.forget()).applied and (await app.diagnose()).problems == ()


async def test_a_bug_outside_any_actor_fails_alone_and_is_reported(app, monkeypatch):
    async def erase(name):
        try:
            ended[name] = (await app.user(name).erase()).applied
        except HabitusError as error:
            ended[name] = error.code

    ended, name_of, unlucky = {}, users._name, app.user("unlucky")._client.user
    monkeypatch.setattr(users, "_name", lambda tx, user: 1 / 0 if user == unlucky else name_of(tx, user))
    async with anyio.create_task_group() as tasks:
        for name in "first", "unlucky", "last":
            tasks.start_soon(erase, name)
    assert ended == {"first": True, "unlucky": "unavailable", "last": True}
    assert (await app.health()).restarts == {"writer": 1}


async def test_a_damaged_memory_hides_no_other(app, ada):
    for owner in app.user("ada", workspace="/other"), ada:
        await app._gateway.store(Spoil("memories"))
        await qualify(owner)
        await app.maintain()
    assert [record.proposal.workspace for record in await ada.memories.list()] == ["/ws"]
