import re
import subprocess
from datetime import UTC, datetime

import anyio
import pytest
from playwright.sync_api import expect

import habitus
from habitus.testing import Clock
from tests.cli.live import hosting
from tests.web.browser.site import amend, button, choose, habitus_web, press, visiting, wait


@pytest.fixture
def host(path):
    with hosting(path) as host:
        yield host


def answer(host, command, allowed):
    host.check(command, id=command)
    host.run(host.owner().approvals.resolve(command, session="s", allowed=allowed, by="human"))


def test_with_no_reviewer_it_warns_that_nothing_is_released(page, path):
    with hosting(path, options={"config": habitus.Config()}) as host, habitus_web(path) as link:
        page.goto(link)
        page.get_by_role("switch").check()
        expect(page.get_by_role("status")).to_contain_text("Saved")
        host.confirm("make docs", 4)
        assert host.check("make docs").verdict == "ask"
        wait(page)
        expect(page.locator(".entries .badge")).to_have_text("Will ask")
        expect(page.locator("#obstacle")).to_contain_text("still be asked every time: there is no reviewer")
        expect(page.locator("#obstacle")).to_contain_text('approvals.review = "none"')
        expect(page.locator("#learning")).not_to_contain_text("without asking")

        with hosting(path, review="none"):  # the host restarts as it was told
            wait(page)
            expect(page.locator(".entries .badge")).to_have_text("Runs unasked")
            expect(page.locator("#obstacle")).to_have_count(0)


def test_one_entry_is_found_among_a_thousand(page, path):
    approvals = habitus.ApprovalConfig(enabled=True, review="none", max_entries=1000)
    with hosting(path, options={"config": habitus.Config(approvals=approvals, deadline_ms=60_000)}) as host:

        async def push(n):
            approvals, ids = host.owner(f"/ws{n % 5}").approvals, {"id": str(n), "session": "s"}
            await approvals.check("bash", {"command": f"git push origin topic-{n // 5}"}, **ids)
            await approvals.resolve(**ids, allowed=True, by="human")

        async def fill():
            async with anyio.create_task_group() as tasks:
                for n in range(1000):
                    tasks.start_soon(push, n)

        host.run(fill())
        with visiting(page, host):
            rows, search = page.locator(".entries li"), page.get_by_role("searchbox")
            expect(page.locator("#learning .pager")).to_contain_text("1–8 of 1,000")
            assert page.locator("#learning").bounding_box()["height"] < 2000
            press(page, "Next: Calls you have answered")
            expect(page.locator("#learning .pager")).to_contain_text("9–16 of 1,000")
            expect(button(page, "Next: Calls you have answered")).to_be_focused()

            search.press_sequentially("WS3 push")
            expect(page.locator("#learning .pager")).to_contain_text("1–8 of 200")
            search.fill("git push  origin topic-170")
            expect(rows).to_have_count(5)
            expect(search).to_be_focused()
            page.get_by_label("Show calls from").select_option("/ws2")
            expect(rows).to_have_count(1)
            expect(rows).to_contain_text("covers this call")

            rows.get_by_role("button", name="Revoke").press("Enter")
            expect(page.get_by_role("status")).to_contain_text("Revoked")
            expect(rows.get_by_role("button", name="Revoke")).to_be_focused()
            counts = [host.check("git push origin topic-170", workspace=f"/ws{n}").count for n in range(5)]
            assert counts == [1, 1, 0, 1, 1]
            search.fill("git push origin unknown")
            expect(page.get_by_text("No approved call matches.")).to_be_visible()


def double_click(page):
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        yield


def two_clicks(page):
    for _ in range(2):
        page.mouse.down()
        page.mouse.up()
        yield


def two_enters(page):
    for _ in range(2):
        page.keyboard.press("Enter")
        yield


@pytest.mark.parametrize("twice", [double_click, two_clicks, two_enters])
def test_revoking_twice_takes_one_entry_and_names_it(page, host, twice):
    for command in ("make a", "make b", "make c"):
        host.confirm(command)
    with visiting(page, host):
        page.get_by_role("button", name="Revoke: make b in /ws").hover()
        page.get_by_role("button", name="Revoke: make b in /ws").focus()
        for _ in twice(page):  # the page is redrawn in between
            expect(page.get_by_role("status")).to_contain_text("Revoked make b in /ws.")
        expect(page.locator(".entries .badge").nth(1)).to_have_text("Revoked")
        page.get_by_role("switch").uncheck()  # it is saved after whatever was sent before
        expect(page.get_by_role("status")).to_contain_text("Saved")
        assert [entry.skeleton for entry in host.run(host.owner().approvals.entries())] == [
            "make c",
            "make a",
        ]


def test_no_press_on_the_threshold_is_lost_to_a_slow_save(page, host):
    with visiting(page, host):
        threshold, held = page.get_by_label("Confirmations needed"), []
        page.route("**/settings/api/habitus/settings*", lambda route: held.append(route), times=1)
        with page.expect_request("**/settings/api/habitus/settings*"):
            threshold.press("ArrowDown")
        for _ in range(3):
            threshold.press("ArrowDown")
        held[0].continue_()
        for _ in range(2):
            threshold.press("ArrowDown")
        expect(threshold).to_have_value("9")
        expect(page.locator(".activity li").first).to_contain_text("Confirmations needed set to 9")
        expect(threshold).to_be_focused()
        assert host.run(host.owner().approvals.settings()).threshold == 9


def test_the_summary_counts_prompts_and_a_denied_call_leaves_the_list(page, host):
    host.confirm("make docs")
    host.confirm("make test", 1)
    host.confirm("make lint", 2)
    host.confirm("make bench", 2)
    with visiting(page, host):
        expect(page.locator(".closest code")).to_have_text(["make bench", "make lint", "make test"])
        assert host.check("make docs").learned
        answer(host, "make bench", False)
        wait(page)
        expect(page.locator(".total")).to_have_text(["1 prompt saved", "9 asked"])
        expect(page.get_by_role("img")).to_have_accessible_name(re.compile(r"saved, \d asked\.$"))
        expect(page.locator(".closest .badge")).to_have_text(["1 more approval", "2 more approvals"])
        expect(page.locator(".entries .name")).to_have_text(["make docs", "make lint", "make test"])
        expect(page.locator(".activity li").first).to_contain_text("You deniedmake bench")


def test_activity_has_preference_and_settings_changes(page, path, clock):
    with hosting(path, options={"clock": clock}) as host:
        host.say("From now on, use bullet points.", workspace="/other")
        clock.advance(seconds=1)
        host.run(host.owner().approvals.configure(enabled=False))
        clock.advance(seconds=1)
        with visiting(page, host, workspace="/ws"):
            choose(page, "Length", "Concise")
            expect(page.locator(".activity li")).to_contain_text(
                ["Length: Concise", "Confirmation learning turned off", "Structure: Bullet points"]
            )


@pytest.fixture
def project(tmp_path):
    """A repository with a remote and a Makefile."""
    (folder := tmp_path.resolve() / "project").mkdir()
    for name, text in {
        "a.py": "",
        ".env": "KEY=1",
        "package.json": "{}",
        "Makefile": "test:\n\tpytest\n",
    }.items():
        (folder / name).write_text(text)
    for command in "init -q -b main", "remote add origin https://example.com/a.git", "add a.py Makefile":
        subprocess.run(["git", *command.split()], cwd=folder, check=True)
    return folder


def everyday(path, clock=None, **approvals):
    approvals = habitus.ApprovalConfig(enabled=True, review="none", **approvals)
    options = {"config": habitus.Config.everyday(approvals=approvals)}
    return hosting(path, options=options | ({"clock": clock} if clock else {}))


FETCH = {"url": "https://docs.python.org/3/library/os.html", "prompt": "What does it say?"}


def test_each_row_says_in_words_what_it_covers_in_both_languages(page, path, project):
    with everyday(path) as host:
        host.confirm(FETCH, tool="WebFetch", workspace=project)
        for command in "git add a.py", "npm install lodash", "git push origin main", "cat a.py":
            host.confirm(command, workspace=project)
        with visiting(page, host):
            expected = [
                "files that this project shares",
                "remote: origin",
                "npm install",
                "any file",
                "docs.python.org",
            ]
            expect(page.locator(".entries li")).to_contain_text(expected)
            press(page, "中文")
            for part in ".entries", ".activity":
                assert not re.search(r"<[\w:-]+>|this project", page.locator(part).inner_text())
            assert not any(text.isascii() for text in page.locator(".covers").all_inner_texts())


def test_one_push_is_found_behind_sixty_reads(page, path, project, clock):
    with everyday(path, clock) as host:
        for command in "git push origin main", "cat a.py":
            host.confirm(command, workspace=project)
        clock.advance(hours=2)
        for n, command in enumerate(["git push origin main", *["cat a.py"] * 60]):
            approvals = host.owner(project).approvals
            assert host.run(approvals.check("bash", {"command": command}, id="1", session=str(n))).learned
        host.say("From now on, be concise.", workspace=project)
        for control in "pause", "resume", "forget":
            clock.advance(seconds=1)
            host.run(getattr(host.owner(project), control)())
        with visiting(page, host):
            rows = page.locator(".activity li")
            expect(rows).to_contain_text(["Forgot", "Resumed", "Paused", "× 60", "git push", "You allowed"])
            expect(page.locator("#activity")).to_contain_text("This is all that is kept")
            page.get_by_label("Period").select_option(label="Last hour")
            expect(rows).to_have_count(5)
            page.get_by_label("Kind of activity").select_option(label="Ran unasked")
            expect(rows).to_have_text([re.compile("× 60"), re.compile("git push")])


def test_a_line_is_one_row_of_activity_and_a_secret_names_its_kind_and_workspace(page, path, project):
    with everyday(path) as host:
        for command in "cat a.py && git add a.py && make test", "cat .env":
            host.check(command, id=command, workspace=project)
            host.run(host.owner(project).approvals.resolve(command, session="s", allowed=True, by="human"))
        with visiting(page, host):
            rows = page.locator(".activity li")
            expect(rows).to_have_text([re.compile(f"secret.*{project}"), re.compile("git add.*make test")])


def test_a_skipped_prompt_that_is_later_denied_stays_skipped(page, host):
    host.confirm("make docs")
    answer(host, "make docs", False)
    with visiting(page, host):
        expect(page.locator(".total")).to_have_text(["1 prompt saved", "3 asked"])


def test_the_chart_counts_the_owners_days(browser, path):
    clock = Clock(int(datetime(2027, 3, 1, 20, tzinfo=UTC).timestamp() * 1000))
    with (
        hosting(path, options={"clock": clock}) as host,
        browser.new_context(timezone_id="Asia/Tokyo", locale="en-US") as tokyo,
    ):
        host.confirm("make docs")
        with visiting(page := tokyo.new_page(), host):
            expect(page.get_by_role("img")).to_have_accessible_name(re.compile(r"Mar 2: 0 saved, 3 asked\.$"))


@pytest.mark.parametrize("resting", ["pointer", "focus"])
def test_no_row_moves_under_the_pointer_or_the_focus(page, path, resting):
    with everyday(path) as host:
        for command in "make a", "make b":
            host.confirm(command)
        with visiting(page, host):
            revoke = page.get_by_role("button", name="Revoke: make b in /ws")
            revoke.hover() if resting == "pointer" else revoke.focus()
            top = revoke.bounding_box()["y"]
            host.confirm("make c")
            host.say("fix it, and from now on keep it short")  # Its offer adds a card above the list.
            wait(page)
            expect(page.get_by_text("1 new entry")).to_be_attached()
            expect(page.locator("#questions")).to_be_attached()
            assert revoke.bounding_box()["y"] == pytest.approx(top, abs=1)
            next(two_clicks(page) if resting == "pointer" else two_enters(page))
            expect(page.get_by_role("status")).to_contain_text("Revoked make b in /ws.")
            press(page, "Show")
            expect(page.locator(".entries .name")).to_have_text(["make c", "make a"])


def test_a_row_says_that_it_will_ask_once_its_makefile_has_changed(page, path, project):
    with everyday(path) as host:
        host.confirm("make test", workspace=project)
        with visiting(page, host):
            expect(page.locator(".entries .badge")).to_have_text("Runs unasked")
            (project / "Makefile").write_text("test:\n\tpytest -x\n")
            wait(page)
            expect(page.locator(".entries .badge")).to_have_text("Will ask")
            expect(page.locator(".entries li")).to_contain_text("what it runs has changed")


def test_nothing_is_promised_under_a_deny_rule_or_while_learning_is_off(page, path):
    with hosting(path) as host:
        for command, times in ("make docs", 3), ("make lint", 2), ("npm run dev", 2):
            host.confirm(command, times)
    with hosting(path, rules=(habitus.Rule(verdict="deny", command="make"),)) as host, visiting(page, host):
        badges = page.locator(".entries .badge")
        expect(badges).to_have_text(["A rule comes first", "Still counting", "A rule comes first"])
        expect(page.locator(".closest code")).to_have_text(["npm run dev"])
        page.get_by_role("switch").uncheck()
        expect(badges).to_have_text(["Will ask"] * 3)
        expect(page.locator("#summary")).not_to_contain_text("more approval")


def test_a_search_takes_a_url_or_a_tools_arguments(page, path, project):
    with everyday(path) as host:
        host.confirm(FETCH, tool="WebFetch", workspace=project)
        for city in "Paris", "Rome":
            rome = host.confirm({"city": city}, tool="weather", workspace=project)
        with visiting(page, host):
            for text, found in {
                "https://docs.python.org/3/library/re.html": "WebFetch",
                'weather {"city": "Rome"}': rome[:8],
                FETCH["url"]: "WebFetch",
                "Rome": rome[:8],
            }.items():
                page.get_by_role("searchbox").fill(text)
                expect(page.locator(".entries li")).to_have_text([re.compile(f"{found}.*covers this call")])


def test_an_entry_can_be_always_allowed_and_always_asked_about(page, host):
    host.confirm("make docs", 1)
    with visiting(page, host):
        amend(page, "Always allow", "make docs in /ws")
        press(page.get_by_role("dialog"), "Always allow")
        expect(page.locator(".entries .badge")).to_have_text("Always allowed")
        assert host.check("make docs").learned
        amend(page, "Always ask", "make docs in /ws")
        expect(page.locator(".entries .badge")).to_have_text("Always asked")
        assert host.check("make docs").forced
