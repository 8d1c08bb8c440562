"""The model's three tools."""

import json

import pytest

from habitus import ModelTools
from tests.preferences.talk import (
    BE_CONCISE,
    CONCISE,
    ENGLISH,
    LANGUAGE,
    active,
    ada_of,
    find,
    observe,
    refused,
    say,
    signals,
    use_tool,
)

pytestmark = [pytest.mark.anyio, pytest.mark.stores]


def target(found):
    return {"hypothesis_id": found["hypothesis_id"], "expected_version": found["version"]}


def test_there_are_three_tools_with_closed_schemas():
    review, *changes = ModelTools.specs()
    assert (review.name, review.parameters["properties"]) == ("preference_review", {})
    assert [spec.name for spec in changes] == ["preference_activate", "preference_rollback"]
    for spec in changes:
        schema = json.loads(json.dumps(spec.parameters))
        assert (schema["type"], schema["additionalProperties"]) == ("object", False)
        assert schema["required"] == list(schema["properties"]) == ["hypothesis_id", "expected_version"]


async def test_review_is_ordered_bounded_and_hides_scope_mass_and_trust(opened):
    async with opened(max_review_hypotheses=3) as app:
        ada = ada_of(app)
        await say(ada, ENGLISH)
        for language in "fr", "de", "es":
            await observe(ada, LANGUAGE, language)
        await say(ada, BE_CONCISE)
        listed = (await ada.model_tools().call("preference_review", {}))["hypotheses"]
    assert (len(listed), [h["value"] for h in listed[:2]]) == (3, ["concise", "en"])
    assert not any(word in json.dumps(listed) for word in ('"ada"', "/ws", "mass", "trust", "explicit"))


async def test_an_agent_run_may_try_one_change(opened):
    async with opened(autonomous_t1_enabled=False) as app:
        ada = ada_of(app)
        await say(ada, BE_CONCISE)
        tools = ada.model_tools()
        [shadow] = (await tools.call("preference_review", {}))["hypotheses"]
        done = await tools.call("preference_activate", target(shadow))
        with refused("conflict"):
            await tools.call("preference_rollback", target(done))
        assert (done["state"], await active(ada)) == ("active", CONCISE)
        await ada.model_tools().call("preference_rollback", target(done))
        p = await find(ada, "concise")
        assert (p.state, p.reason, await signals(ada)) == ("rolled-back", "operator-request", 1)


async def test_a_failed_try_is_spent_too(ada):
    await say(ada, BE_CONCISE)
    tools = ada.model_tools()
    [found] = (await tools.call("preference_review", {}))["hypotheses"]
    with refused("conflict", "version 2"):
        await tools.call("preference_rollback", target(found) | {"expected_version": 1})
    with refused("conflict", "its one"):
        await tools.call("preference_rollback", target(found))
    assert await active(ada) == CONCISE


async def test_a_model_can_roll_back_a_shadow_but_not_undo_a_rollback(ada):
    await say(ada, ENGLISH, 5)
    await use_tool(ada, "rollback", "en")
    with refused("not-ready"):
        await use_tool(ada, "activate", "en")
    assert (await say(ada, ENGLISH)).active == {}


async def test_a_model_cannot_delete_or_name_a_reason_or_scope(ada):
    await say(ada, BE_CONCISE)
    tools = ada.model_tools()
    [found] = (await tools.call("preference_review", {}))["hypotheses"]
    with refused("not-found"):
        await tools.call("preference_forget", {})
    for extra in {"reason": "zebra"}, {"workspace": "/zebra"}, {"hypothesis_id": "zebra"}:
        with refused("invalid-input") as caught:
            await tools.call("preference_rollback", target(found) | extra)
        assert "zebra" not in str(caught.value)
    assert await active(ada) == CONCISE
