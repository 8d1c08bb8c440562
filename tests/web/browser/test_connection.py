import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from habitus import Grant, Policy
from tests.cli.live import HOSTILE, HOSTILE_SHOWN, hosting
from tests.web.browser.site import (
    CONCISE,
    TOKEN,
    amend,
    button,
    choose,
    habitus_web,
    mounted,
    press,
    row,
    show,
    visiting,
    wait,
)


@pytest.fixture
def host(path):
    with hosting(path) as host:
        yield host


def test_a_stop_and_a_restart_leave_a_lasting_notice_and_a_pasted_link_goes_on(page, host, path):
    host.confirm("make docs")
    outage = page.locator("#outage")
    with habitus_web(path) as link:
        page.goto(link)
        expect(page.locator(".entries li")).to_have_count(1)
        assert link.startswith("http://127.0.0.1:") and "token" not in page.url
    wait(page)
    expect(outage).to_contain_text("The server is not running")
    wait(page, 600)
    expect(outage).to_contain_text("What you see below is from")
    expect(page.locator("#cards")).to_have_attribute("inert", "")

    with habitus_web(path, urlsplit(link).port) as new:
        wait(page)
        expect(outage).to_contain_text("The server has restarted with a new link")
        expect(page.locator("#cards")).to_be_empty()
        page.get_by_label("Link or token").fill(link)
        press(page, "Unlock")
        expect(outage).to_contain_text("That token is not valid here")
        page.get_by_label("Link or token").fill(f"Settings page: {new} ")
        press(page, "Unlock")
        amend(page, "Revoke", "make docs in /ws")
        expect(page.get_by_role("status")).to_contain_text("Revoked")
        expect(outage).to_be_empty()


def test_a_request_that_gets_no_answer_times_out_and_the_page_recovers(page, host):
    with visiting(page, host):
        page.route("**/choose?*", lambda route: None, times=1)
        with page.expect_request("**/choose?*"):
            choose(page, "Length", "Concise")
        wait(page, 15)
        expect(page.get_by_role("alert")).to_contain_text("may not have been saved")
        wait(page)
        press(page, "Apply: Length")
        expect(page.locator("#outage")).to_be_empty()
        expect(row(page, "response.verbosity")).to_contain_text("In use")


def test_a_pending_action_says_so_and_takes_no_second_press(page, host):
    with visiting(page, host, workspace="/ws"):
        held = []
        page.route("**/pause?*", lambda route: held.append(route))
        with page.expect_request("**/pause?*"):
            press(page, "Pause")
        expect(button(page, "Pause")).to_have_attribute("aria-busy", "true")
        expect(page.get_by_role("status")).to_have_text("Working…")
        page.keyboard.press("Enter")
        held[0].continue_()
        expect(page.get_by_role("status")).to_have_text("Paused /ws.")
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert len(held) == 1


def test_without_a_token_it_asks_for_one_and_a_link_in_the_address_bar_works(page, host):
    with mounted(host.app) as address:
        page.goto(f"{address}#token=%zz")
        expect(page.locator("#outage")).to_contain_text("not valid here")
        page.goto(f"{address}#token={TOKEN}")
        expect(page.locator("#tagline")).to_contain_text("ada")


def test_the_next_user_gets_neither_the_data_nor_the_workspace_of_the_last(page, host):
    session = {"user": "ada"}

    async def signed_in(request):
        return session["user"]

    for workspace in ("/ada/one", "/ada/two"):
        host.say("From now on, be concise.", workspace=workspace)
    host.confirm("make secret", workspace="/ada/one")
    host.say("From now on, be concise.", user="鲍勃", workspace="/bob")

    def shows_only_bob():
        expect(page.locator("#scope option:checked")).to_have_text("/bob")
        stored = page.evaluate("JSON.stringify([localStorage, sessionStorage])")
        assert not re.search("/ada/|secret", page.locator("main").inner_html() + stored)

    with visiting(page, host, user=signed_in):
        show(page, "/ada/two")
        press(page, "Pause")
        expect(button(page, "Resume")).to_be_visible()
        press(page, "Forget")
        session["user"] = None
        wait(page)
        expect(page.locator("#outage")).to_contain_text("You are signed out")
        for part in ("#cards", "#tagline", "#dialog", "#news"):
            expect(page.locator(part)).to_be_empty()
        session["user"] = "鲍勃"
        page.reload()
        shows_only_bob()

        session["user"] = "ada"
        wait(page)
        expect(page.locator(".entries .name")).to_have_text("make secret")
        page.clock.pause_at(page.evaluate("Date.now() / 1000 + 1"))  # so that the click is the first to know
        session["user"] = "鲍勃"
        page.get_by_role("switch").click()
        expect(page.get_by_role("alert")).to_contain_text("Another user has signed in")
        shows_only_bob()
        assert all(host.run(host.owner(user=user).approvals.settings()).enabled for user in ("ada", "鲍勃"))


def test_a_redirect_to_the_hosts_sign_in_clears_the_page(page, host):
    with visiting(page, host) as address:
        page.route(
            "**/api/**", lambda route: route.fulfill(status=302, headers={"location": f"{address}/in"})
        )
        wait(page)
        expect(page.locator("#outage")).to_contain_text("You are signed out")
        expect(page.locator("#cards")).to_be_empty()


def test_a_refusal_is_all_chinese_and_leaves_the_page_usable(page, path):
    policy = Policy(Grant("owner", "control", workspace="/ws"), Grant("owner", "manage", workspace="/ws"))
    with hosting(path, options={"policy": policy}) as host, visiting(page, host, workspace="/ws"):
        expect(page.locator("#scope option")).to_have_text(["/ws"])
        choose(page, "Length", "Concise")
        expect(page.get_by_role("alert")).to_contain_text("the policy lacks Grant")
        press(page, "中文")
        press(page, "应用: 篇幅")
        expect(page.locator("#problem span")).to_have_text("助理的配置不允许此操作。")
        press(page, "其他…: 打开其他工作区")
        page.get_by_label("文件夹").fill("/closed")
        press(page, "打开")
        press(page, "暂停")
        expect(page.get_by_role("status")).to_have_text("已暂停 /ws。")


def test_names_stay_text_and_a_live_host_sees_each_change(page, host):
    here = {"workspace": HOSTILE, "preset": "<b>night"}
    host.say("From now on, be concise.", **here)
    host.confirm("make test", **here)
    page.set_viewport_size({"width": 320, "height": 640})
    with visiting(page, host):
        expect(page.locator(".entries bdi")).to_have_text(HOSTILE_SHOWN)
        page.get_by_label("Confirmations needed").select_option("5")
        expect(page.locator(".entries")).to_contain_text("3 of 5 confirmations")
        assert host.check("make test", **here).reason == "3 of 5 confirmations"

        press(page, "中文")
        page.reload()
        expect(page.locator("html")).to_have_attribute("lang", "zh-CN")
        press(page, "遗忘")
        expect(page.get_by_role("dialog")).to_contain_text(HOSTILE_SHOWN)
        assert page.locator("img, b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        press(page, "取消")
        assert host.active(**here) == CONCISE
        press(page, "遗忘")
        press(page.get_by_role("dialog"), "遗忘")
        expect(page.get_by_role("status")).to_contain_text(f"已遗忘 {HOSTILE_SHOWN} (<b>night)")
        assert host.active(**here) == {}
