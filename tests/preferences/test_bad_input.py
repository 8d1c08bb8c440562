"""Bad input gets a clear error that quotes nothing, and changes nothing."""

import pytest

from tests.preferences.talk import (
    BE_CONCISE,
    DAY,
    STRUCTURE,
    VERBOSITY,
    ada_of,
    find,
    observe,
    refused,
    say,
    signals,
)

pytestmark = pytest.mark.anyio

HOUR = 3_600_000
T3 = "policy.approval_boundary", "credentials.access", "safety.risk_catalog", "destructive.defaults"
BOUNDS = {
    "signal_ttl_ms": (DAY, 365 * DAY),
    "hypothesis_ttl_ms": (HOUR, 30 * DAY),
    "min_signals_for_activation": (2, 20),
    "min_behavioral_signals_for_activation": (4, 20),
    "min_confidence_bps": (6000, 9500),
    "max_contradiction_bps": (0, 4000),
    "max_active_overlays": (1, 8),
    "max_review_hypotheses": (1, 50),
    "max_overlay_bytes": (256, 2048),
    "maintenance_interval_ms": (60_000, DAY),
    "maintenance_batch_size": (1, 5000),
    "promotion_reconcile_limit": (1, 1000),
}


@pytest.mark.stores
async def test_a_safety_key_is_never_evidence(ada):
    for key in T3:
        with refused("forbidden-tier", key):
            await ada.choose(key, "host-defined")
        with refused("forbidden-tier", key):
            await observe(ada, key, "host-defined")
    assert await signals(ada) == 0


async def test_a_bad_argument_is_named_but_not_quoted(ada):
    await say(ada, BE_CONCISE)
    before = await ada.explain(), await ada.status()
    for cause, call in [
        ("unknown preference key", lambda: ada.choose("zebra", "concise")),
        ("unknown preference key", lambda: observe(ada, ["zebra"], "concise")),
        ("unknown value", lambda: ada.choose(VERBOSITY, "zebra")),
        ("unknown value", lambda: observe(ada, VERBOSITY, None)),
        ("rolled back", lambda: ada.rollback("zebra")),
        ("rolled back", lambda: ada.rollback("memory.retention")),
        ("text", lambda: ada.begin_turn(b"zebra", id="m1")),
        ("id", lambda: ada.begin_turn("zebra", id=" ")),
        ("id", lambda: ada.begin_turn("zebra", id=7)),
        ("id", lambda: ada.begin_turn("ok", id="zebra" * 101)),
        ("id", lambda: ada.forget(id="")),
        ("reply_to", lambda: ada.begin_turn("ok", id="m1", reply_to="zebra\0")),
        ("from_owner", lambda: ada.begin_turn("ok", id="m1", from_owner="zebra")),
        ("stance", lambda: observe(ada, VERBOSITY, "concise", stance="zebra")),
        ("at", lambda: observe(ada, VERBOSITY, "concise", at="zebra")),
    ]:
        with refused("invalid-input", cause) as caught:
            await call()
        assert "zebra" not in str(caught.value)
    assert (await ada.explain(), await ada.status()) == before


async def test_an_observer_cannot_claim_the_owners_trust(ada):
    for claim in (
        {"interpretation": "explicit-selection"},
        {"interpretation": "typed-feedback"},
        {"source": "direct-owner-feedback"},
        {"source": "signed-ui-feedback"},
    ):
        with refused("invalid-input"):
            await observe(ada, VERBOSITY, "concise", **claim)
    assert await signals(ada) == 0


async def test_an_observations_id_replays_conflicts_and_cannot_take_the_owners(ada, clock):
    await say(ada, "ok")
    await observe(ada, VERBOSITY, "detailed", id="m1")
    clock.advance(seconds=1)
    assert await observe(ada, VERBOSITY, "detailed", id="m1")
    with refused("idempotency-conflict"):
        await observe(ada, VERBOSITY, "concise", id="m1")
    assert (await say(ada, BE_CONCISE, id="m1")).counted
    assert await signals(ada) == 2


async def test_a_time_up_to_a_minute_ahead_is_now_and_beyond_the_window_is_refused(ada, lane, clock):
    await lane.say(1, BE_CONCISE, at=clock() + 60_000)
    await observe(ada, STRUCTURE, "prose", at=clock() + 60_000)
    assert {p.expires_at for p in await ada.explain()} == {clock() + 30 * DAY}
    for at in clock() + 60_001, clock() - 90 * DAY - 1, -1, float(clock()):
        with refused("invalid-input"):
            await observe(ada, STRUCTURE, "prose", at=at)
        with refused("invalid-input"):
            await lane.say(2, BE_CONCISE, at=at)
    await observe(ada, STRUCTURE, "prose", at=clock() - 90 * DAY)
    assert (await find(ada, "prose")).evidence_mass == 150


async def test_evidence_that_is_already_too_old_starts_expired(ada, lane, clock):
    await lane.say(1, BE_CONCISE, at=clock() - 31 * DAY)
    assert ((await find(ada, "concise")).claim, await lane.active()) == ("expired", {})


async def test_a_scope_needs_a_user_and_an_absolute_workspace(app):
    for workspace in "shop", "./shop", "~/shop", "", None, "/" + "x" * 4096:
        with refused("invalid-scope", "workspace"):
            app.user("ada", workspace=workspace)
    with refused("invalid-scope", "user"):
        app.user("  ")
    with refused("invalid-scope", "preset"):
        app.user("ada", preset="x" * 201)


async def test_a_setting_is_taken_at_its_bounds_and_refused_past_them(opened):
    for end in 0, 1:
        async with opened(**{name: bounds[end] for name, bounds in BOUNDS.items()}) as app:
            assert (await say(app.user(f"user-{end}"), BE_CONCISE)).active
    for name, (least, most) in BOUNDS.items():
        for value in least - 1, most + 1, str(most):
            with refused("invalid-input", name):
                opened(**{name: value})
    with refused("invalid-input", "hypothesis_ttl_ms"):
        opened(signal_ttl_ms=DAY)


async def test_a_handle_is_useless_once_its_runtime_has_closed(opened):
    async with opened() as app:
        ada = ada_of(app)
    with refused("disposed"):
        await ada.forget()
