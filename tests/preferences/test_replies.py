"""The table of texts, and what the commands say of approvals and of feedback that is not kept."""

import tomllib
from pathlib import Path
from string import Formatter

import pytest

import habitus_codecs
from habitus import Grant, Lineage, Policy
from habitus_codecs import wording
from habitus_codecs.catalog import LANGUAGES, Catalog
from tests.preferences.talk import RETENTION, HostMemory, ada_of, find, fresh, qualify, refused, say, signals

pytestmark = pytest.mark.anyio

FILES = (Path(habitus_codecs.__file__).parent / "languages").glob("*/texts.toml")
TEXTS = {file.parent.name: tomllib.loads(file.read_text(encoding="utf-8")) for file in FILES}


def fields(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language_words_every_offer_with_the_fields_of_the_english(language):
    own, english, catalog = TEXTS[language], TEXTS["en"], Catalog()
    assert own.keys() >= {"offer", "wish"}
    for section, texts in own.items():
        assert {name: fields(t) for name, t in texts.items()} == {
            name: fields(t) for name, t in english[section].items()
        }
    asked = [
        wording.question(catalog, key, value, *kind, language)
        for key in catalog.keys("T1")
        for value in catalog.entries[key].sentences
        for kind in ((False, False), (True, False), (True, True))
    ]
    assert len(set(asked)) == len(asked)
    commands = " /learning yes ", " /learning no", " /learning yes everywhere"
    assert all(command in wording.offer(asked[:1], language) for command in commands)


async def confirm(owner, command, times):
    for _ in range(times):
        await owner.approvals.check("bash", {"command": command}, id=(id := fresh()), session="s")
        await owner.approvals.resolve(id, session="s", allowed=True, by="human")


async def names(owner):
    return sorted(entry.skeleton for entry in await owner.approvals.entries())


@pytest.mark.parametrize("command", ["/learning status", "/learning explain"])
async def test_status_and_explain_show_this_workspaces_approvals(app, ada, command):
    await confirm(ada, "npm run dev", 3)
    await confirm(ada, "make docs", 1)
    await confirm(app.user("ada", workspace="/other"), "npm run secret", 1)
    reply = (await say(ada, command)).reply
    for said in (
        "1 learned, 1 still counting",
        "the task `npm run dev`",
        ": runs unasked",
        "other workspaces: 1",
    ):
        assert said in reply
    is_status = command.endswith("status")
    assert ("make docs" not in reply, "0 saved, 5 asked" in reply) == (is_status, is_status)
    assert "Nothing has been learned" not in reply
    assert "secret" not in reply


@pytest.mark.parametrize("by", ["name", "command", "key"])
async def test_revoke_removes_the_one_approval_that_is_named(ada, by):
    await confirm(ada, "make docs", 1)
    await confirm(ada, "npm run dev", 3)
    listed = next(line for line in (await say(ada, "/learning status")).reply.splitlines() if "npm" in line)
    typed = {"name": "/LEARNING  revoke  NPM run dev", "command": "/learning revoke `npm run dev 2>&1`"}
    turn = await say(ada, typed.get(by) or listed.rpartition("it: ")[2])
    assert (turn.reply, await names(ada)) == (
        "Revoked 1 approval: `npm run dev`. It will be asked about again.",
        ["make docs"],
    )


@pytest.mark.parametrize("named", ["", "a", "npm run deploy", "\x00 $(", "\ud800", "x" * 5000])
async def test_revoke_that_names_no_approval_lists_them_and_removes_none(ada, named):
    await confirm(ada, "npm run dev", 3)
    reply = (await say(ada, f"/learning revoke {named}")).reply
    assert "Revoked" not in reply
    assert await names(ada) == ["npm run dev"]


async def test_only_the_current_principal_sees_or_revokes_approvals_through_the_sink(ada, sink, lane, clock):
    await confirm(ada, "npm run dev", 3)
    await type(lane)(sink, clock, "B").say(5, "ok")
    for sequence, text in (1, "/learning status"), (2, "/learning revoke npm run dev"):
        receipt = await lane.say(sequence, text)
        assert (receipt.status, "npm" in receipt.reply) == ("stale", False)
    assert (await lane.say(6, "/learning revoke npm run dev")).reply.startswith("Revoked")


async def test_a_revoke_sent_again_spares_what_was_confirmed_since(ada):
    for said in "Revoked", "This command was carried out before":
        await confirm(ada, "npm run dev", 3)
        assert (await say(ada, "/learning revoke npm run dev", id="once")).reply.startswith(said)
    assert await names(ada) == ["npm run dev"]


async def test_a_choice_that_waits_for_room_is_said_to_be_not_in_use(opened):
    async with opened(max_active_overlays=1) as app:
        assert "not in use" not in (await say(ada_of(app), "/feedback tone direct")).reply
        assert "response.emoji = none is not in use" in (await say(ada_of(app), "/feedback emoji none")).reply


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("pt-BR", "pt"),
        ("EN-gb", "en"),
        ("zh-HK", "zh-TW"),
        ("zh-Hans-CN", "zh-CN"),
        ("zh", None),
        ("fi-FI", None),
    ],
)
async def test_a_regional_variant_is_read_as_its_language(ada, typed, value):
    assert (await say(ada, f"/feedback language {typed}")).active.get("response.language") == value


async def test_status_works_under_a_policy_that_withholds_approvals(opened):
    async with opened(policy=Policy(Grant("owner", "converse"), Grant("owner", "control"))) as app:
        assert (await say(ada_of(app), "/learning status")).reply.startswith("Learning is active")


async def test_a_task_outcome_says_that_nothing_was_stored(ada):
    turn = await say(ada, "/feedback achieved")
    assert (turn.reply.startswith("Nothing was stored"), turn.counted, await signals(ada)) == (True, False, 0)


@pytest.mark.parametrize("against", [0, 3])
async def test_needs_counts_down_to_the_very_signal_that_proposes(ada, against):
    for _ in range(against):
        await ada.choose(RETENTION, "session-only")
    await say(ada, "/feedback memory.retention long-term")
    needs = (await find(ada, "long-term")).needs
    assert needs == {"choice": 1, "any": 15 if against else 1}
    for left in range(sum(needs.values()), 0, -1):
        found = await find(ada, "long-term")
        assert (sum(found.needs.values()), found.promotion) == (left, None)
        await ada.choose(RETENTION, "long-term")
    found = await find(ada, "long-term")
    assert found in set(await ada.explain())
    assert (found.needs, found.promotion in ("pending", "submitted")) == ({}, True)


@pytest.mark.parametrize("lineage", [Lineage("ada"), Lineage("principal-7", 2)])
async def test_a_proposal_carries_what_the_owner_fence_needs(opened, lineage):
    async with opened(memory=(memory := HostMemory())) as app:
        await ada_of(app).rotate(lineage)
        await qualify(ada_of(app))
        await app.maintain()
        [proposal] = memory.proposals.values()
        scope = app.host.scope(proposal.user, workspace=proposal.workspace, preset=proposal.preset)
        fence = await app.host.owner_fence(scope, lineage=proposal.lineage, id="check")
        assert (fence.owner_generation, "principal" in repr(proposal)) == (proposal.owner_generation, False)
        await ada_of(app).rotate(Lineage("next"))
        with refused("missing-principal"):
            await app.host.owner_fence(scope, lineage=proposal.lineage, id="check")
