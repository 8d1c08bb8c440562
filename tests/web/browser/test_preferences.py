import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import habitus
from habitus_codecs.catalog import Catalog
from tests.cli.live import hosting
from tests.web.browser.site import CONCISE, add_a_preference, button, choose, press, row, show, visiting, wait

EVERYDAY = {"config": habitus.Config.everyday()}
LENGTH, MEMORY = "response.verbosity", "memory.retention"


@pytest.fixture
def host(path):
    with hosting(path) as host:
        yield host


def test_on_an_empty_store_choices_apply_everywhere_and_new_workspaces_appear(page, host):
    with visiting(page, host):
        choose(page, "Length", "Concise")
        expect(page.get_by_role("status")).to_have_text("Saved “Length: Concise” for all workspaces.")
        assert host.active(workspace="/any") == CONCISE
        press(page, "Pause")
        expect(page.locator("#preferences .note")).to_contain_text("Each workspace goes on learning")
        assert host.active(workspace="/any") == {} and not host.run(host.owner("/").status()).paused
        press(page, "Resume")
        expect(button(page, "Pause")).to_be_visible()
        assert host.run(host.owner().scopes()) == []

        host.say("From now on, use bullet points.")
        wait(page)
        expect(page.locator("#scope option")).to_have_text(["All workspaces", "/ws"])
        page.reload()
        expect(page.locator("#scope option:checked")).to_have_text("/ws")
        expect(row(page, LENGTH)).to_contain_text("You chose it for all workspaces")
        press(page, "Change it there: Length")
        press(page, "Roll back: Length: Concise")
        press(page, "Roll back")
        expect(row(page, LENGTH)).to_contain_text("Rolled back")
        assert host.active() == {"response.structure": "bullets"}


def test_long_term_memory_says_what_it_lacks_and_can_be_deleted_once_approved(page, host):
    with visiting(page, host, workspace="/ws"):
        add_a_preference(page)
        expect(row(page, MEMORY)).to_contain_text("beyond one session")
        choose(page, "Memory", "Long term")
        expect(row(page, MEMORY)).to_contain_text("say so once more")
        press(page, "Choose again: Memory: Long term")
        expect(row(page, MEMORY)).not_to_contain_text("say so once more")
        expect(row(page, MEMORY)).to_contain_text("nothing to approve yet")
        expect(row(page, MEMORY)).not_to_contain_text("Needs approval")

        expect(row(page, MEMORY)).to_contain_text("in Claude Code the command is /habitus-feedback")
        host.say(re.search("“(/feedback .*?)”", row(page, MEMORY).inner_text())[1])
        host.run(host.app.maintain())
        wait(page)
        expect(row(page, MEMORY)).to_contain_text("Needs approval")
        page.get_by_role("button", name="Approve: ").click()
        expect(page.locator("#memory li")).to_have_count(1)
        assert host.memories() == ["confirmed"]

        page.get_by_role("button", name="Delete: ").click()
        press(page, "Delete")
        expect(page.locator("#memory")).to_have_count(0)
        expect(row(page, MEMORY)).to_contain_text("You deleted the memory")
        assert host.memories() == []


def test_a_workspace_that_is_paused_and_forgotten_stays_with_resume(page, host):
    for workspace in ("/a", "/b"):
        host.say("From now on, be concise.", workspace=workspace)
    with visiting(page, host) as address:
        show(page, "/b")
        press(page, "Pause")
        expect(button(page, "Resume")).to_be_visible()
        press(page, "Forget")
        expect(page.get_by_role("dialog")).to_contain_text("Learning stays paused")
        press(page.get_by_role("dialog"), "Forget")
        expect(page.get_by_role("status")).to_have_text("Forgot the preferences of /b.")
        assert [scope.workspace for scope in host.run(host.owner().scopes())] == ["/a"]

        page.evaluate("sessionStorage.clear()")  # as in a new tab
        page.goto(f"{address}/?token=s%2Bsame")
        expect(page.locator("#scope option")).to_have_text(["All workspaces", "/a", "/b · Paused"])
        show(page, "/b · Paused")
        press(page, "Resume")
        expect(button(page, "Pause")).to_be_visible()
        assert host.run(host.owner("/b").status()).mode == "active"
        assert "/b" not in page.evaluate("JSON.stringify(localStorage)")


def test_a_pause_that_this_browser_never_saw_is_found_by_its_path(page, host):
    host.run(host.owner("/b", preset="night").pause())
    with visiting(page, host):
        press(page, "Other…: Open another workspace")
        page.get_by_label("Its folder").fill(" /b ")
        page.get_by_label("Preset").fill("night")
        press(page, "Open")
        expect(page.locator("#scope option:checked")).to_have_text("/b (night) · Paused")
        expect(button(page, "Resume")).to_be_visible()


def test_forget_names_what_goes_and_the_presets_that_stay(page, host):
    presets = ("primary", "night", "work")
    for preset in presets:
        host.say("From now on, be concise.", preset=preset)
    with visiting(page, host, workspace="/ws"):
        press(page, "Forget")
        dialog = page.get_by_role("dialog")
        for text in ("/ws, preset “primary”", "Length: Concise", "They stay unless you tick them", "“work”"):
            expect(dialog).to_contain_text(text)
        expect(button(dialog, "Cancel")).to_be_focused()
        dialog.get_by_label("night").check()
        press(dialog, "Forget")
        expect(page.get_by_role("status")).to_have_text("Forgot the preferences of /ws and /ws (night).")
        assert [host.active(preset=preset) for preset in presets] == [{}, {}, CONCISE]


def test_a_value_that_changed_under_the_dialog_is_not_rolled_back(page, host):
    host.say("From now on, be concise.")
    with visiting(page, host):
        press(page, "Roll back: Length: Concise")
        host.say("/feedback verbosity detailed")
        wait(page)
        expect(page.get_by_label("Length", exact=True)).to_have_value("detailed")
        press(page, "Roll back")
        expect(page.get_by_role("alert")).to_contain_text("has changed since you opened the dialog")
        assert host.active() == {LENGTH: "detailed"}
        wait(page, 600)
        press(page.get_by_role("alert"), "Dismiss")
        expect(page.get_by_role("alert")).to_be_empty()


def test_picks_outlast_another_apply_a_refresh_and_a_change_of_language(page, host):
    picks = {"Structure": "bullets", "Tone": "direct", "Emoji": "none"}
    with visiting(page, host, workspace="/ws"):
        add_a_preference(page)
        for key, value in picks.items():
            page.get_by_label(key, exact=True).select_option(value)
        choose(page, "Length", "Concise")
        expect(row(page, LENGTH)).to_contain_text("In use")
        expect(page.get_by_label("Length", exact=True)).to_be_focused()
        assert host.active() == CONCISE
        press(page, "中文")
        press(page, "English")
        show(page, "All workspaces")
        expect(page.get_by_label("Tone", exact=True)).to_have_value("")
        show(page, "/ws")
        for key in picks:
            press(page, f"Apply: {key}")
        expect(page.locator("#preferences").get_by_text("In use", exact=True)).to_have_count(4)
        assert set(host.active().values()) == {"concise", *picks.values()}


def test_offers_of_every_workspace_can_be_answered(page, path):
    with hosting(path, options=EVERYDAY) as host:
        for workspace, value in {
            "/a": "concise",
            "/b": "detailed",
            "/c": "balanced",
            "/d": "concise",
        }.items():
            host.run(host.owner(workspace).observer().hint(LENGTH, value, id="1", lasting=True))
        with visiting(page, host):
            press(page, "Yes: Keep answers short from now on? /a")
            press(page, "No: Give answers of medium length from now on? /c")
            expect(page.locator("#questions li")).to_have_count(2)
            assert [host.active(workspace=w) for w in ("/a", "/c")] == [CONCISE, {}]

            page.clock.pause_at(page.evaluate("Date.now() / 1000 + 1"))  # or a refresh may take it away
            host.say("/learning no", workspace="/d")
            press(page, "Yes: Keep answers short from now on? /d")
            expect(page.get_by_role("alert")).to_contain_text("no longer open")
            assert host.active(workspace="/d") == {}

            press(page, "Yes, in all workspaces: Give detailed answers from now on? /b")
            expect(page.locator("#questions")).to_have_count(0)
            assert host.active(workspace="/new") == {LENGTH: "detailed"}
            expect(row(page, LENGTH)).to_contain_text("It lasts until you change it")


def test_only_a_guess_has_a_confidence_and_whatever_expires_can_be_renewed(page, path, clock):
    with hosting(path, options={"clock": clock}) as host:
        host.say("From now on, be concise.")
        for _ in range(6):
            host.say("Could you tell me what the weather is like today?")
        clock.advance(days=20)
        with visiting(page, host):
            expect(row(page, LENGTH)).not_to_contain_text("%")
            expect(page.get_by_role("meter")).to_have_accessible_name(re.compile(r"^Confidence \d+%"))
            press(page, "Renew: Length: Concise")
            press(page, "Keep: Language: English")
            expect(button(page, "Renew: Language: English")).to_be_visible()
            clock.advance(days=20)
            assert host.active() == {**CONCISE, "response.language": "en"}


def test_rare_keys_and_a_hosts_own_have_names(page, path):
    keys = {"team.review_style": {"line-by-line": "Review line by line."}}
    config = habitus.Config(preferences=habitus.PreferenceConfig(keys=keys))
    with hosting(path, options={"config": config}) as host:
        host.run(host.owner().choose("provider.data_boundary", "local-only"))
        with visiting(page, host):
            choose(page, "Team review style", "Line by line")
            expect(row(page, "team.review_style")).to_contain_text("In use")
            expect(row(page, "provider.data_boundary")).to_contain_text("It changes nothing by itself")
            assert not re.search(r"\w[._]\w|local-only", page.locator("#preferences").inner_text())


def test_on_a_phone_long_paths_keep_the_end_that_tells_them_apart(page, host):
    root = "/home/ada/work/clients/northwind-traders"
    ends = [
        "/storefront-2025",
        "/storefront-2026",
        "/a/packages/web/frontend/app",
        "/b/packages/web/frontend/app",
    ]
    for end in ends:
        host.say("From now on, be concise.", workspace=root + end)
    host.confirm("make docs", workspace=root + ends[2])
    page.set_viewport_size({"width": 320, "height": 640})
    with visiting(page, host):
        expect(page.locator("#scope option")).to_have_text(
            ["All workspaces", *(f"…{end}" for end in sorted(ends))]
        )
        expect(page.locator("#about")).to_have_text(root + ends[2])
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        for path in "#scope", "#about", ".entries li p:has(bdi)":
            assert page.locator(path).bounding_box()["width"] > 250


def test_one_workspace_or_everything_is_exported(page, host):
    host.say("From now on, be concise.")
    host.confirm("make docs", workspace="/other")

    files = []

    def exported(name):
        with page.expect_download() as download:
            press(page, name)
        files.append(download.value.suggested_filename)
        return Path(download.value.path()).read_text()

    with visiting(page, host):
        assert json.loads(exported("Export")) == json.loads(host.run(host.owner().export()))
        everything = exported("Export everything")
        assert json.loads(everything)["format"] == "habitus-user"
        assert "make docs" in everything and "concise" in everything
        show(page, "All workspaces")
        exported("Export")
        assert files[::2] == ["habitus-preferences-ws.json", "habitus-preferences-all-workspaces.json"]


def test_it_leads_with_what_is_in_use_and_a_habit_can_be_added(page, path):
    with hosting(path, options=EVERYDAY) as host:
        host.say("From now on, be concise.")
        with visiting(page, host):
            names = page.locator("#preferences label.name")
            expect(names).to_have_text(["Length"])
            choose(page, "JavaScript packages", "Use pnpm for JavaScript packages")
            expect(row(page, "tools.js_packages")).to_contain_text("Tool calls are held to it")
            expect(names).to_have_count(len(Catalog().keys("T1")) + 1)  # and memory
            press(page, "Add a preference")
            expect(names).to_have_text(["Length", "JavaScript packages"])
            assert host.active() == {**CONCISE, "tools.js_packages": "pnpm"}


def test_an_offer_to_drop_a_choice_for_everywhere_names_it_and_says_where_it_ends(page, path):
    with hosting(path, options=EVERYDAY) as host:
        host.say("/feedback language de everywhere")
        host.say("stop answering in German")
        with visiting(page, host):
            question = "Drop the preference “answer in German” in all your workspaces?"
            expect(page.locator("#questions .name")).to_have_text(question)
            press(page, f"Yes: {question} /ws")
            expect(page.locator("#questions")).to_have_count(0)
            assert host.active(workspace="/other") == {}


def test_a_yes_for_all_workspaces_gives_one_row_and_names_those_that_keep_their_own(page, path):
    with hosting(path, options=EVERYDAY) as host:
        host.say("/feedback verbosity detailed", workspace="/blog")
        for _ in range(3):
            host.say("too long")
        with visiting(page, host, workspace="/ws"):
            press(page, "Yes, in all workspaces: Keep answers short from now on? /ws")
            for told in page.get_by_role("status"), row(page, LENGTH):
                expect(told).to_contain_text("These keep their own choice: /blog (Detailed).")
            expect(row(page, LENGTH).locator(".hypothesis")).to_have_count(1)


@pytest.mark.parametrize(
    ("shared", "told"), [("concise", "goes on applying"), ("detailed", "applies instead")]
)
def test_a_rollback_says_what_the_choice_for_everywhere_makes_of_it(page, host, shared, told):
    host.say("From now on, be concise.")
    host.say(f"/feedback verbosity {shared} everywhere")
    with visiting(page, host):
        expect(row(page, LENGTH).locator(".hypothesis")).to_have_count(len({"concise", shared}))
        press(page, "Roll back: Length: Concise")
        expect(page.get_by_role("dialog")).to_contain_text(told)
        press(page, "Roll back")
        expect(page.get_by_role("status")).to_contain_text("applies here")
        assert host.active() == {LENGTH: shared}


def test_a_workspace_says_that_all_workspaces_is_paused_and_still_lists_its_choices(page, host):
    host.say("/feedback verbosity concise everywhere")
    host.run(host.owner().everywhere.pause())
    with visiting(page, host, workspace="/ws"):
        expect(page.locator("#preferences .note")).to_contain_text("“All workspaces” is paused")
        expect(page.get_by_label("Length", exact=True)).to_have_value("concise")
        expect(row(page, LENGTH).locator(".badge")).to_have_text("Not applied")


def approve_memory(host):
    host.propose_memory()
    memories = host.owner().memories
    host.run(memories.approve(host.run(memories.list())[0].proposal.id))


def test_this_session_only_ends_an_approval(page, host):
    approve_memory(host)
    with visiting(page, host):
        choose(page, "Memory", "This session only")
        expect(page.locator("#memory")).to_have_count(0)
        expect(row(page, MEMORY)).not_to_contain_text("Confirmed")
        assert host.memories() == []


def test_after_a_forget_the_row_says_that_the_approval_stands(page, host):
    approve_memory(host)
    host.run(host.owner().forget())
    with visiting(page, host, workspace="/ws"):
        expect(row(page, MEMORY)).to_contain_text("that stands until you delete it")
        expect(page.get_by_label("Memory", exact=True)).to_have_value("long-term")
        host.say("/feedback memory.retention long-term")
        wait(page)
        expect(row(page, MEMORY)).to_contain_text("You approved it for memory")


def test_after_a_rejection_a_new_choice_proposes_it_again(page, host):
    host.propose_memory()
    with visiting(page, host):
        page.get_by_role("button", name="Reject: ").click()
        expect(row(page, MEMORY)).to_contain_text("You rejected the proposal")
        press(page, "Choose again: Memory: Long term")
        expect(row(page, MEMORY)).not_to_contain_text("rejected")
        host.run(host.app.maintain())
        wait(page)
        expect(row(page, MEMORY)).to_contain_text("Needs approval")


def test_a_reject_in_a_stale_tab_says_that_it_came_too_late_until_something_succeeds(page, host):
    host.propose_memory()
    with visiting(page, host):
        page.clock.pause_at(page.evaluate("Date.now() / 1000 + 1"))
        memories = host.owner().memories
        host.run(memories.approve(host.run(memories.list())[0].proposal.id))
        page.get_by_role("button", name="Reject: ").click()
        expect(page.get_by_role("alert")).to_contain_text("already been approved, so it was not rejected")
        show(page, "All workspaces")
        expect(page.get_by_role("alert")).to_be_empty()


def test_a_yes_that_slides_under_a_resting_pointer_is_not_pressed(page, path):
    with hosting(path, options=EVERYDAY) as host:
        for workspace in "/a", "/b":
            host.run(host.owner(workspace).observer().hint(LENGTH, "concise", id="1", lasting=True))
        with visiting(page, host):
            button(page, "Yes: Keep answers short from now on? /a").hover()
            host.say("/learning no", workspace="/a")
            wait(page)
            expect(page.locator("#questions li")).to_have_count(1)
            page.mouse.down()
            page.mouse.up()
            expect(page.get_by_role("alert")).to_contain_text("The page moved under the pointer")
            assert host.active(workspace="/b") == {}
