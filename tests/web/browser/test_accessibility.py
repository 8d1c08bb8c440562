from collections import Counter

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.web.browser.picture import BLOG, SHOP, lived_in
from tests.web.browser.site import add_a_preference, visiting, wait


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with lived_in(tmp_path_factory.mktemp("data") / "habitus.db") as host:
        for workspace in (SHOP, BLOG):
            host.propose_memory(workspace=workspace)
        host.run(host.owner().memories.approve(host.run(host.owner().memories.list())[0].proposal.id))
        host.say("From now on, be concise.", workspace=SHOP, preset="night")
        yield host


def check(page, part=None):
    found = Axe().run(page, part)
    assert not found.violations_count, found.generate_report()


@pytest.mark.parametrize(("language", "width", "scheme"), [("en", 1200, "light"), ("zh", 360, "dark")])
def test_axe_finds_nothing_and_no_two_controls_share_a_name(page, host, language, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    with visiting(page, host, workspace=SHOP):
        page.locator(f'#languages [value="{language}"]').click()
        page.locator("summary").click()
        add_a_preference(page)
        for key in ("response.emoji", "code.comments"):
            page.locator(f'[id="choice-{key}"]').select_option(index=1)
        check(page)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        tree = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
        controls = ("button", "combobox", "switch", "searchbox")
        names = Counter(node["name"]["value"] for node in tree if node["role"]["value"] in controls)
        assert len(names) > 30 and names.most_common(1)[0][1] == 1, names.most_common(3)

        for opener in ("#preferences button.danger", ".picker button", ".entry button >> nth=0"):
            page.locator(opener).click()
            check(page, "#dialog")
            page.keyboard.press("Escape")
            expect(page.locator(opener)).to_be_focused()

        page.route("**/api/**", lambda route: route.abort())
        wait(page)
        expect(page.locator(".outage.over")).to_be_visible()
        check(page, "#outage")

        page.unroute_all()
        page.evaluate("location.hash = 'token=wrong'")
        expect(page.locator("#token")).to_be_visible()
        check(page)


def test_a_skip_link_leads_to_each_card(page, host):
    with visiting(page, host, workspace=SHOP):
        cards = page.locator("#cards section").evaluate_all("cards => cards.map(card => card.id)")
        expect(page.locator("#skip a")).to_have_count(len(cards))
        page.keyboard.press("Tab")
        expect(page.locator("#skip a").first).to_be_in_viewport()
        for card, link in zip(cards, page.locator("#skip a").all(), strict=True):
            link.press("Enter")
            expect(page.locator(f"#{card}-title")).to_be_focused()
