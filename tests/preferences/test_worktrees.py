"""A linked git worktree uses its main checkout's preferences."""

import subprocess

import pytest

from tests.preferences.talk import (
    BE_CONCISE,
    BE_DETAILED,
    BULLETS,
    CONCISE,
    STRUCTURE,
    VERBOSITY,
    active,
    hint,
    say,
)

pytestmark = [pytest.mark.anyio, pytest.mark.stores]

WIDE = {"approvals": {"signatures": "wide"}, "offers": True}


@pytest.fixture
def folders(tmp_path):
    main, linked = tmp_path.resolve() / "main", tmp_path.resolve() / "linked"
    main.mkdir()
    for command in "init -q", "commit -q --allow-empty -m first", f"worktree add -q {linked}":
        author = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
        subprocess.run(["git", *author, *command.split()], cwd=main, check=True)
    return main, linked


def owners(app, folders):
    return [app.user("ada", workspace=folder) for folder in folders]


async def test_either_folder_learns_offers_and_forgets_for_both(opened, folders):
    async with opened(**WIDE) as app:
        main, linked = owners(app, folders)
        await say(linked, BE_CONCISE)
        offer = await hint(linked, STRUCTURE, "bullets", lasting=True)
        await main.answer(offer, accept=True)
        assert await active(main) == await active(linked) == CONCISE | BULLETS
        await say(linked, "/feedback helpful")
        assert await linked.scopes() == [main.scope]
        await linked.forget()
        assert await active(main) == {}


async def test_under_the_defaults_each_learns_alone(opened, folders):
    async with opened() as app:
        main, linked = owners(app, folders)
        await say(main, BE_CONCISE)
        assert await active(linked) == {}


@pytest.mark.parametrize("paused", [False, True])
async def test_what_a_worktree_chose_before_moves_to_the_main_checkout(opened, folders, paused):
    async with opened() as app:
        main, linked = owners(app, folders)
        await say(main, BE_CONCISE)
        await say(linked, BE_DETAILED)
        await linked.choose(STRUCTURE, "bullets")
        if paused:
            await linked.pause()
    for first_time in True, False:
        async with opened(**WIDE) as app:
            main, linked = owners(app, folders)
            assert (await linked.status()).paused == (paused and first_time)
            await main.resume()
            assert (await active(linked), await main.scopes()) == (CONCISE | BULLETS, [main.scope])


async def test_a_choice_from_before_the_main_checkouts_forget_does_not_come_back(opened, folders, clock):
    async with opened() as app:
        await owners(app, folders)[1].choose(VERBOSITY, "concise")
    clock.advance(days=1)
    async with opened(**WIDE) as app:
        main, linked = owners(app, folders)
        await main.forget()
        assert (await active(linked), await main.scopes()) == ({}, [])
