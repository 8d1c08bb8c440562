"""Status, explain, export, pause, resume and rollback, as methods and as chat commands."""

import json

import pytest

from tests.faults.effects import absence
from tests.preferences.talk import (
    BE_CONCISE,
    BE_DETAILED,
    CONCISE,
    DAY,
    ENGLISH,
    IN_CHINESE,
    IN_ENGLISH,
    LANGUAGE,
    RETENTION,
    STRUCTURE,
    TOO_LONG,
    VERBOSITY,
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

EXPORT = """\
{
  "format": "dsh-preference-learning",
  "records": [
    {
      "contradictingSignals": 0,
      "evidenceMass": 150,
      "key": "response.structure",
      "state": "shadow",
      "supportingSignals": 0,
      "value": "prose",
      "version": 1
    },
    {
      "contradictingSignals": 0,
      "evidenceMass": 1600,
      "key": "response.verbosity",
      "state": "active",
      "supportingSignals": 1,
      "value": "concise",
      "version": 2
    }
  ],
  "version": 1
}"""


async def test_export_is_the_version_1_document_of_t1_rows(ada):
    await say(ada, BE_CONCISE)
    await observe(ada, STRUCTURE, "prose")
    await ada.choose(RETENTION, "long-term")
    assert await ada.export() == (await say(ada, "/learning export")).reply == EXPORT


async def test_explain_says_why_how_confident_and_until_when(ada, clock):
    await say(ada, BE_CONCISE)
    await observe(ada, STRUCTURE, "prose")
    p = await find(ada, "concise")
    assert (p.basis, p.confidence_bps, p.expires_at) == ("explicit", 6666, clock() + 30 * DAY)
    observed, chosen = (await say(ada, "/learning explain")).reply.splitlines()
    assert all(part in observed for part in ("response.structure = prose: shadow", "only observed"))
    assert all(part in chosen for part in ("concise: active", "you chose it", "67%", "2027-02-14"))


@pytest.mark.parametrize("read", ["status", "explain", "export"])
async def test_no_read_shows_an_expired_value_as_active(ada, clock, read):
    await say(ada, BE_CONCISE)
    clock.advance(days=30)
    reply = (await say(ada, f"/learning {read}")).reply
    expected = {
        "status": "In use: nothing.",
        "explain": ": inactive",
        "export": '"inactive"',
    }
    assert expected[read] in reply


async def test_a_pause_stops_collection_activation_and_injection(ada):
    await say(ada, BE_CONCISE)
    await say(ada, ENGLISH)
    status = (await ada.pause()).status
    assert (status.mode, status.stored_active, status.active) == ("paused", 1, {})
    assert not (await say(ada, BE_DETAILED)).counted
    assert "Not recorded" in (await say(ada, TOO_LONG)).reply
    assert not (await ada.choose(STRUCTURE, "prose")).counted
    assert not await observe(ada, STRUCTURE, "prose")
    with refused("learning-paused"):
        await use_tool(ada, "activate", "en")
    assert (await ada.overlay()).text == ""
    status = (await ada.resume()).status
    assert (status.mode, status.signals, status.active) == ("active", 2, CONCISE)


async def test_a_receipt_replays_the_snapshot_that_it_took(ada):
    await say(ada, BE_CONCISE)
    await ada.pause(id="pause")
    await ada.resume()
    await say(ada, ENGLISH)
    again = await ada.pause(id="pause")
    assert (again.applied, again.replayed, again.status.mode, again.status.signals) == (
        True,
        True,
        "paused",
        1,
    )
    assert (await ada.status()).mode == "active"
    with refused("idempotency-conflict"):
        await ada.resume(id="pause")


async def test_a_control_before_the_first_turn_still_replays(app, ada):
    await ada.pause(id="pause")
    await say(ada, ENGLISH)
    assert (await ada.pause(id="pause")).applied

    bob = app.user("bob")
    await observe(bob, STRUCTURE, "prose")
    first = await say(bob, "/learning pause", id="m1")
    await say(bob, "/learning resume")
    await say(bob, ENGLISH)
    assert (await say(bob, "/learning pause", id="m1")).reply == first.reply
    assert not (await bob.status()).paused


async def test_a_replayed_rollback_does_not_remove_a_later_choice(ada):
    await say(ada, BE_CONCISE)
    first = await ada.rollback(VERBOSITY, id="undo")
    assert (first.rolled_back, first.rolled_back_version) == ("concise", 3)
    await say(ada, BE_CONCISE)
    again = await ada.rollback(VERBOSITY, id="undo")
    assert (again.replayed, again.rolled_back_version, await active(ada)) == (True, 3, CONCISE)


async def test_rollback_works_while_paused_and_says_when_there_was_nothing(ada):
    await say(ada, BE_CONCISE)
    await ada.pause()
    assert (await ada.rollback(VERBOSITY)).rolled_back == "concise"
    empty = await ada.rollback(VERBOSITY)
    assert (empty.applied, empty.rolled_back) == (True, None)
    assert (await ada.resume()).status.active == {}


async def test_disabled_stops_learning_but_not_status_or_forget(opened):
    async with opened() as app:
        await say(ada_of(app), BE_CONCISE)
    async with opened(enabled=False) as app:
        ada = ada_of(app)
        turn = await ada.begin_turn(BE_DETAILED, id="m1")
        assert ((await turn.overlay()).text, (await turn.complete()).counted) == ("", False)
        assert not (await say(ada, TOO_LONG)).counted
        assert not (await ada.choose(STRUCTURE, "prose")).counted
        assert not await observe(ada, STRUCTURE, "prose")
        with refused("disabled"):
            await use_tool(ada, "activate", "concise")
        assert (
            "Learning is disabled. In use: nothing.\nSignals: 1."
            in (await say(ada, "/learning status")).reply
        )
        assert "signals: 1, hypotheses: 1" in (await say(ada, "/learning forget confirm")).reply
        assert await signals(ada) == 0


async def test_history_keeps_the_latest_200_changes(ada):
    for _ in range(36):
        await ada.choose(VERBOSITY, "concise")
        await ada.choose(VERBOSITY, "detailed")
    history = await ada.history()
    assert (len(history), history[0].value, history[0].reason) == (200, "detailed", "activated")


async def test_chinese_requests_are_lasting_only_with_a_marker(ada):
    once = await say(ada, "请用英文回答")
    assert (once.kind, await signals(ada)) == ("one-turn", 0)
    lasting = await say(ada, "麻烦以后用英文回答")
    assert (lasting.kind, lasting.active) == ("durable", IN_ENGLISH)
    assert (await find(ada, "en")).basis == "explicit"


async def test_a_request_joined_to_a_task_teaches_nothing(ada):
    joined = await say(ada, "From now on be concise, and fix the login bug")
    assert (joined.kind, await signals(ada)) == ("abstain", 0)
    assert (await say(ada, "以后我们再讨论这个问题")).kind == "ordinary"
    assert (await say(ada, "From now on, answer in Spanish")).active == {LANGUAGE: "es"}


async def test_feedback_gives_ratings_choices_or_usage(ada):
    await say(ada, TOO_LONG)
    p = await find(ada, "concise")
    assert (await signals(ada), p.basis, p.evidence_mass) == (2, "typed", 1200)
    assert "Usage" in (await say(ada, "/feedback language zh_CN")).reply
    await say(ada, "/feedback achieved")
    assert await signals(ada) == 2
    assert (await say(ada, "/feedback language zh-CN")).active == IN_CHINESE
    assert await signals(ada) == 3


async def test_a_name_goes_with_the_last_signal_that_was_only_recorded(app, ada, clock):
    await say(ada, "/feedback helpful")
    assert await ada.scopes() == [ada.scope]
    await absence(app, clock, 91)
    assert await ada.scopes() == []


async def test_feedback_takes_every_key_dotted_or_by_alias(app):
    aliases = {
        "verbosity": (VERBOSITY, "balanced"),
        "structure": (STRUCTURE, "mixed"),
        "language": (LANGUAGE, "zh-TW"),
        "explanation": ("response.explanation_depth", "result-first"),
        "suggestions": ("suggestion.frequency", "low"),
        "ranking": ("recommendation.ranking", "evidence"),
    }
    for alias, (key, value) in aliases.items():
        for name in alias, key:
            owner = app.user(name)
            assert (await say(owner, f" /FEEDBACK  {name} {value} ".upper())).active == {key: value}
            assert (await say(owner, f"/learning rollback {name} confirm")).active == {}


async def test_learning_ignores_letter_case_and_spacing(ada):
    spellings = [
        "/learning pause ",
        "/learning\tpause",
        "/learning\xa0pause",
        "/Learning PAUSE",
        "／learning　pause\r\n",
    ]
    for text in spellings:
        assert (await say(ada, text)).kind == "command"
        assert (await ada.status()).paused, text
        await ada.resume()


async def test_a_mistaken_command_gets_usage_and_changes_nothing(ada):
    await say(ada, BE_CONCISE)
    before = await ada.status()
    for text, hint in {
        "/learning": "Usage",
        "/learning help": "Usage",
        "/learning pause now": "Usage",
        "/learning forget": "/learning forget confirm",
        "/learning forget confirm not": "Usage",
        "/learning forget confirm" + " " * 500 + "not": "Usage",
        "/learning rollback verbosity": "/learning rollback response.verbosity confirm",
        "/learning rollback memory.retention confirm": "Usage",
        "/feedback": "Usage",
        "/feedback zebra stripes": "Usage",
        "/feedback verbosity zebra": "concise | balanced | detailed",
        "/feedback credentials.access zebra": "never learned",
    }.items():
        turn = await ada.begin_turn(text, id=text[:40])
        assert (turn.kind, hint in turn.reply, "zebra" in turn.reply) == ("command", True, False), text
        assert not (await turn.complete()).counted
    assert await ada.status() == before


async def test_other_slash_commands_are_left_to_the_host(ada):
    for text in "/help", "/learnings", "/", "see /learning status":
        assert (await say(ada, text)).reply is None


@pytest.mark.parametrize(("language", "chinese"), [("zh-CN", True), ("zh-TW", True), ("fr", False)])
async def test_replies_are_in_chinese_when_that_is_the_active_language(ada, language, chinese):
    await ada.choose(LANGUAGE, language)
    commands = [
        "status",
        "explain",
        "oops",
        "rollback verbosity confirm",
        "pause",
        "resume",
        "forget confirm",
    ]
    for text in [TOO_LONG, "/feedback oops", *(f"/learning {command}" for command in commands)]:
        assert (await say(ada, text)).reply.isascii() is not chinese, text
    assert json.loads((await say(ada, "/learning export")).reply)["records"] == []
