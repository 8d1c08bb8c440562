"""Nothing is allowed without a grant."""

import anyio
import pytest

from habitus import Access, Grant, Lineage, Policy, Scope
from tests.preferences.talk import (
    BE_CONCISE,
    BULLETS,
    CONCISE,
    ENGLISH,
    STRUCTURE,
    VERBOSITY,
    Lane,
    active,
    ada_of,
    observe,
    refused,
    say,
    signals,
    use_tool,
)

pytestmark = pytest.mark.anyio

RECOVERY = "dsh-enhanced-assistant-recovery"


async def test_with_no_policy_everything_is_denied_and_the_grant_is_named(opened):
    async with opened(policy=None) as app:
        ada = ada_of(app)
        for call in (
            lambda: ada.begin_turn(BE_CONCISE, id="m1"),
            lambda: ada.begin_turn("/learning", id="m1"),
            lambda: ada.choose(VERBOSITY, "concise"),
            lambda: ada.rollback(VERBOSITY),
            lambda: ada.rotate(Lineage("B")),
            lambda: ada.memories.approve("id"),
            ada.turn("m1").complete,
            *(ada.overlay, ada.status, ada.explain, ada.export, ada.history, ada.scopes),
            *(ada.pause, ada.resume, ada.forget, ada.erase, ada.memories.list),
        ):
            with refused("policy-denied", r"Grant\('owner'"):
                await call()
        with refused(
            "policy-denied", r"Grant\('observer', 'signal', 'preference:primary/response.structure'\)"
        ):
            await observe(ada, STRUCTURE, "prose")


async def test_personal_grants_no_tool_host_operation_or_sink(opened, clock):
    async with opened(policy=Policy.personal()) as app:
        assert (await say(ada_of(app), BE_CONCISE)).active == CONCISE
        with refused("policy-denied", "tool:preference_review"):
            await ada_of(app).model_tools().call("preference_review", {})
        with refused("policy-denied", RECOVERY):
            await app.host.forget(app.host.scope("ada", workspace="/ws"), id="op")
        with refused("policy-denied", "delivery"):
            await Lane(app.register_sink(), clock).say(1, ENGLISH)
        assert await signals(ada_of(app)) == 1


@pytest.mark.parametrize(
    "grants",
    [
        [Grant("model", "execute", "tool:preference_*"), Grant("model", "review", "preference:*")],
        [Grant("model", "execute", "tool:preference_review"), Grant("model", "r*", "preference:*")],
    ],
)
async def test_each_tool_needs_both_of_its_grants(opened, grants):
    async with opened(policy=Policy.personal() | Policy(*grants)) as app:
        ada = ada_of(app)
        await say(ada, BE_CONCISE)
        assert (await ada.model_tools().call("preference_review", {}))["hypotheses"]
        with refused("policy-denied"):
            await use_tool(ada, "rollback", "concise")


async def test_a_withheld_key_is_not_learned_and_the_conversation_goes_on(opened):
    signal = Grant("owner", "signal", "preference:primary/response.structure")
    async with opened(policy=Policy(Grant("owner", "converse"), signal)) as app:
        ada = ada_of(app)
        assert (await say(ada, BE_CONCISE)).active == {}
        assert (await say(ada, ENGLISH)).language is None
        with refused("policy-denied"):
            await say(ada, "/feedback verbosity concise")
        assert (await ada.choose(STRUCTURE, "bullets")).active == BULLETS


async def test_a_grant_can_be_held_to_a_scope(opened):
    async with opened(policy=Policy(Grant("owner", user="ada", workspace="/srv/*", preset="primary"))) as app:
        assert await active(app.user("ada", workspace="/srv/shop")) == {}
        for other in (
            app.user("Ada", workspace="/srv/shop"),
            app.user("ada", workspace="/srv/../etc"),
            app.user("ada", workspace="/srv/shop", preset="other"),
        ):
            with refused("policy-denied"):
                await other.overlay()


async def test_each_host_operation_is_authorized_afresh_under_the_recovery_subject(opened):
    asked, verdict = [], True

    async def check(access):
        asked.append(access)
        return verdict

    policy = Policy.personal() | Policy.host_operations() | Policy(check=check)
    async with opened(policy=policy, autonomous_t1_enabled=False) as app:
        await say(ada_of(app), BE_CONCISE)
        host, scope, who = app.host, app.host.scope("ada", workspace="/ws"), {"lineage": Lineage("ada")}
        asked.clear()
        await host.review(scope, id="op1", **who)
        await host.owner_fence(scope, id="op2", **who)
        candidate = await host.activation_candidate(scope, id="op3", **who)
        done = await host.activate_one(scope, candidate, id="op4")
        await host.rollback_one(scope, done.hypothesis_id, done.result_version, id="op5", **who)
        await host.maintain_one(scope, id="op6", **who)
        assert asked == [
            Access(RECOVERY, action, resource, Scope("ada", "/ws", "primary"))
            for action, resource in (
                ("inspect", "hypotheses"),
                ("inspect", "owner-fence"),
                ("inspect", "activation-candidate"),
                ("activate", f"hypothesis:{done.hypothesis_id}"),
                ("rollback", f"hypothesis:{done.hypothesis_id}"),
                ("maintain", "retention"),
            )
        ]
        verdict = "yes"  # only True will do
        with refused("policy-denied"):
            await host.activate_one(scope, candidate, id="op4")


@pytest.mark.parametrize("fault", ["raises", "hangs"])
async def test_a_broken_check_fails_closed_without_breaking_the_conversation(opened, fault):
    async def check(access):
        if fault == "hangs":
            await anyio.sleep_forever()
        raise RuntimeError("zebra")

    async with opened(policy=Policy(Grant("owner"), check=check), deadline_ms=10) as app:
        turn = await ada_of(app).begin_turn(BE_CONCISE, id="m1")
        assert (turn.degraded, (await turn.overlay()).text) == ("unavailable", "")
        assert not (await turn.complete()).counted
        with refused("unavailable") as caught:
            await ada_of(app).forget()
        assert "zebra" not in str(caught.value)


def test_a_policy_is_made_of_grants():
    for mistake in "owner", [Grant("owner")], Grant("owner", workspace=None):
        with refused("invalid-input"):
            Policy(mistake)
