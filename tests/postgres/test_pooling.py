"""Behind a real PgBouncer."""

import pytest

import habitus
from tests.postgres.cluster import PGBOUNCER, sql

pytestmark = [pytest.mark.anyio, pytest.mark.skipif(not PGBOUNCER, reason="needs pgbouncer")]

KEY = "response.verbosity"


@pytest.mark.parametrize("more", [{}, {"default_pool_size": 1}, {"server_round_robin": 1}])
async def test_transaction_pooling_is_named_before_anything_is_set_or_stored(postgres, database, more):
    refused = pytest.raises(habitus.HabitusError, match="pool_mode = session")
    with postgres.pooled(database, pool_mode="transaction", **more) as url, refused:
        async with habitus.open(url):
            pass
    assert sql(database, "SELECT to_regnamespace('habitus')") == [(None,)]


@pytest.mark.parametrize("size", [1, 5])
async def test_session_pooling_works(postgres, database, size):
    with postgres.pooled(database, pool_mode="session", default_pool_size=size) as url:
        async with habitus.open(url, policy=habitus.Policy.personal()) as app:
            for _ in range(10):
                assert (await app.user("ada").choose(KEY, "concise")).counted


async def test_a_session_that_a_pooler_loses_later_names_the_cause_too(postgres, database):
    with postgres.pooled(database, pool_mode="session") as url:
        async with habitus.open(url, policy=habitus.Policy.personal()) as app:
            await app._gateway.engine.writer.alone(
                lambda store: store.hop(store._tx.run, "SET search_path = x")
            )
            with pytest.raises(habitus.HabitusError, match="pool_mode = session"):
                await app.user("ada").status()
