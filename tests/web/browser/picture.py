"""A month of use. `python -m tests.web.browser.picture` draws the docs' picture of it."""

import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import habitus
from habitus.testing import Clock
from tests.cli.live import hosting
from tests.web.browser.site import chromium, visiting

SHOP, BLOG = "/srv/shop", "/home/ada/projects/clients/northwind/blog"
DAILY = [
    "git status",
    "cat README.md",
    "make test",
    "npm run lint",
    "pytest -q tests/test_cart.py",
    "make docs",
]
RARE = ["npm run build", "make bench", "git fetch origin", "cargo check", "npm install left-pad"]


@contextmanager
def lived_in(database):
    clock = Clock(time.time_ns() // 1_000_000)
    clock.advance(days=-30)
    config = habitus.Config.everyday(approvals=habitus.ApprovalConfig(enabled=True, review="none"))
    with hosting(database, options={"config": config, "clock": clock}) as host:

        def work(command, day, n, allowed=True, workspace=SHOP):
            approvals, ids = host.owner(workspace).approvals, {"id": str(n), "session": str(day)}
            if host.run(approvals.check("bash", {"command": command}, **ids)).verdict == "ask":
                host.run(approvals.resolve(**ids, allowed=allowed, by="human"))
            clock.advance(minutes=1)

        for day in range(30):
            clock.advance(days=1, minutes=-20)
            for n in range(0 if day % 7 == 4 else 4 + day * 5 % 7):
                work(DAILY[(day + n) % min(len(DAILY), 3 + day // 4)], day, n)
            if day % 3 == 2:
                work(RARE[day // 3 % len(RARE)], day, "rare")
        for n in range(3):
            work("git push origin docs", 30, f"push {n}")
        host.confirm({"url": "https://docs.python.org/3/"}, tool="WebFetch", workspace=SHOP)
        work("make deploy", 30, 0, allowed=False)
        for n, command in enumerate(["make docs", "git status", "cat README.md", "git log"], 1):
            work(command, 30, n, workspace=BLOG)
        host.say("From now on, be concise.", workspace=SHOP)
        host.say("/feedback js-packages pnpm", workspace=SHOP)
        host.run(host.owner().everywhere.choose("response.tone", "direct"))
        for _ in range(6):
            host.say("Could you tell me what the weather is like today?", workspace=SHOP)
        for _ in range(3):
            host.say("Use bullet points", workspace=SHOP)
        yield host


if __name__ == "__main__":
    with TemporaryDirectory() as folder, lived_in(Path(folder, "habitus.db")) as host, chromium() as browser:
        page = browser.new_page(locale="en-US", viewport={"width": 1200, "height": 1400})
        with visiting(page, host, workspace=SHOP):
            page.screenshot(path=Path(__file__).parents[3] / "docs" / "settings-page.png")
