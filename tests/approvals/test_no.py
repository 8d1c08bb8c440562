"""A denial, a revoke and a pause hold under any settings, and whatever the disk looks like."""

import itertools

import pytest

from habitus import Rule
from tests.approvals.agent import WEATHER, Agent

pytestmark = pytest.mark.anyio

SETTINGS = [{}, {"profile": False}, {"profile": False, "shell": "extended"}, {"enabled": False}]


@pytest.mark.parametrize("anyio_backend", ["trio"])
@pytest.mark.parametrize(
    "call", ["make docs", "cat src/cart.py", "git status && make test", "./deploy.sh", WEATHER]
)
async def test_a_denial_in_a_terminal_with_other_settings_resets(working, call):
    for learning, denying in itertools.permutations(SETTINGS, 2):
        if learning.get("enabled") is not False:
            async with working(**learning) as one, working(**denying) as other:
                await one.confirm(call)
                await one.confirm("make deploy")
                assert await one.verdict(call) == "allow"
                assert (await other.deny(call)).known
                assert await one.verdict(call) == "ask", (learning, denying)
                assert await one.verdict("make deploy") == "allow"
                await one.owner.erase()


WRITE = "Write", {"file_path": "src/cart.py", "content": "x"}


@pytest.mark.parametrize(
    ("call", "learning", "denying"),
    [
        (WRITE, {"editing": True}, {}),
        (WRITE, {"editing": True}, {"editing": True, "tools": {"Write": {"content": "any"}}}),
        (("Grep", {"pattern": "a", "path": "src"}), {}, {"tools": {"Grep": {"pattern": "any"}}}),
        (("shell", {"command": "cat src/cart.py"}), {}, {"profile": False}),
        ("git log -p && ls", {}, {"profile": False}),
        ("gh pr list && ls", {}, {"profile": False}),
    ],
)
async def test_a_denial_under_other_settings_reaches_a_project_wide_entry(working, call, learning, denying):
    async with working(**learning) as one, working(**denying) as other:
        await one.confirm(call)
        await other.check("ls")  # The entry for reading may be both settings' own.
        await other.deny("rm -rf build")
        await Agent(other.app, workspace="/elsewhere").deny(call)
        assert await one.verdict(call) == "allow"
        await other.check("ls")
        await other.deny(call)
        assert await one.verdict(call) == "ask"


@pytest.mark.parametrize("call", [WRITE, "git log -p && ls"])
async def test_always_ask_on_a_project_wide_entry_holds_under_other_settings(working, call):
    async with working(editing=True) as one, working(profile=False) as other:
        await other.confirm(call)
        await one.confirm(call)
        wide = [
            entry for entry in await one.approvals.entries() if entry.coverage.what in ("editing", "history")
        ]
        await one.approvals.always_ask(wide[0].key)
        assert [await other.verdict(call), await other.screen("make docs")] == ["ask", None]


async def test_a_revoke_by_command_ends_the_project_wide_entry_of_other_settings(working):
    async with working() as one, working(profile=False) as other:
        await one.confirm("git log -p && ls")
        await other.say("/learning revoke git log -p && ls")
        assert [await one.verdict("git log -p"), await one.verdict("ls")] == ["ask", "allow"]


async def test_a_no_to_a_command_on_another_machine_leaves_reading_alone(coder):
    await coder.confirm("ls")
    await coder.deny(("ssh_exec", {"host": "prod", "command": "ls -la"}))
    assert await coder.verdict("cat src/cart.py") == "allow"


async def test_always_ask_on_one_read_under_the_defaults_leaves_other_reads_alone(working):
    async with working(profile=False) as agent:
        await agent.deny(("Read", {"file_path": "src/cart.py"}), always=True)
        assert await agent.screen("git status") is None


async def test_a_denial_under_other_declarations_resets(working):
    async with working(tools={"weather": {"city": "any"}}) as one, working() as other:
        await one.confirm(WEATHER)
        await other.deny(WEATHER)
        assert await one.verdict(("weather", {"city": "Bergen"})) == "ask"


async def test_a_denial_of_one_value_leaves_another_alone(coder):
    await coder.confirm(WEATHER)
    await coder.deny(("weather", {"city": "Bergen"}))
    await coder.confirm("cat src/cart.py")
    await coder.deny("cat .env")
    assert [await coder.verdict(WEATHER), await coder.verdict("cat src/cart.py")] == ["allow", "allow"]


async def test_a_denial_while_the_users_own_switch_is_off_resets_and_stores_no_name(coder):
    await coder.confirm()
    await coder.approvals.configure(enabled=False)
    await coder.deny()
    await coder.deny("make test")
    await coder.approvals.configure(enabled=True)
    assert await coder.verdict() == "ask"
    assert "make test" not in await coder.owner.export_all()


@pytest.mark.parametrize(
    ("call", "file"), [("./deploy.sh", "deploy.sh"), ("make docs", "Makefile"), ("npm test", "package.json")]
)
@pytest.mark.parametrize("meanwhile", ["missing", "a folder", "garbled"])
async def test_a_denial_resets_while_its_script_cannot_be_read(coder, project, call, file, meanwhile):
    await coder.confirm(call)
    path = project.root / file
    aside = path.rename(project.root.parent / "aside")
    if meanwhile == "a folder":
        path.mkdir()
    elif meanwhile == "garbled":
        path.write_bytes(b"\xff\x00{")
    await coder.deny(call)
    if path.is_dir():
        path.rmdir()
    aside.replace(path)
    assert await coder.verdict(call) == "ask"


async def test_a_denial_with_its_call_needs_no_check_and_is_audited(coder):
    await coder.confirm()
    refused = await coder.approvals.refuse("bash", {"command": "make docs"}, id="new", session="chat")
    assert refused.known
    assert [await coder.verdict(), (await coder.audited())[-1]] == ["ask", "human-deny"]


async def test_a_no_to_a_line_costs_its_learned_parts_one_yes(coder):
    await coder.confirm("ls && make docs")
    await coder.confirm("make test", 2)
    await coder.deny("ls && make docs && make test")
    assert await coder.verdict("ls") == "allow"
    assert (await coder.check("make test")).count == 0
    await coder.confirm("make docs", 1)
    assert await coder.verdict("make docs") == "allow"


@pytest.mark.parametrize("profile", [True, False])
@pytest.mark.parametrize("order", [1, -1])
async def test_a_no_reaches_between_a_task_and_the_lines_that_hold_it(working, profile, order):
    learned, refused = ["make deploy", "make docs && make deploy"][::order]
    async with working(profile) as agent:
        await agent.confirm(learned)
        await agent.deny(refused)
        await agent.confirm(learned, 1)
        assert await agent.verdict(learned) == "allow"
        await agent.say("/learning revoke make deploy")
        assert await agent.verdict(learned) == "ask"


async def test_that_one_yes_is_owed_under_a_lower_threshold_too(working):
    async with working() as agent, working(threshold=2) as lenient:
        await agent.confirm()
        await agent.deny("make docs && make test")
        assert await lenient.verdict() == "ask"


async def test_a_yes_that_was_given_before_a_no_does_not_count_after_it(coder, clock):
    await coder.confirm(times=1)
    await coder.check(id="early")
    clock.advance(seconds=5)
    await coder.deny()
    clock.advance(seconds=-5)
    assert not await coder.resolve("early", always=True)


@pytest.mark.parametrize("typed", ["git push", "GIT  push", "`git push`", "git"])
async def test_a_revoke_ends_every_entry_that_it_could_mean(coder, project, typed):
    await coder.confirm("git push")
    await coder.confirm()
    project.git("switch", "-c", "topic")
    await coder.confirm("git push", 1)
    assert (await coder.say(f"/learning revoke {typed}")).startswith("Revoked 2 approvals")
    project.git("switch", "main")
    assert [await coder.verdict("git push"), await coder.verdict()] == ["ask", "allow"]


async def test_a_revoke_by_command_ends_its_entry_under_other_settings_and_no_neighbour(working):
    async with working(profile=False) as narrow, working() as wide:
        await narrow.confirm("cat src/cart.py")
        for package in ("lodash", "react"):
            await wide.confirm(f"npm install {package}")
        for command in ("cat src/cart.py", "npm install lodash"):
            assert (await wide.say(f"/learning revoke {command}")).startswith("Revoked 1 approval")
        assert await narrow.verdict("cat src/cart.py") == "ask"
        assert [await wide.verdict(f"npm install {name}") for name in ("lodash", "react")] == ["ask", "allow"]


@pytest.mark.stores
@pytest.mark.parametrize("pause", ["here", "everywhere", "another preset"])
async def test_a_pause_stops_counting_and_releasing_but_not_denials(coder, project, pause):
    elsewhere = Agent(coder.app, workspace="/other")
    for agent in (coder, elsewhere):
        await agent.confirm("make docs")
    await coder.confirm("make test")
    await coder.check("make deploy", id="open")
    owner = coder.owner.everywhere if pause == "everywhere" else coder.owner
    if pause == "another preset":
        owner = coder.app.user("ada", workspace=project.root, preset="night")
        await owner.choose("response.tone", "direct")
    await owner.pause()

    assert "paused" in (await coder.check("make docs")).reason
    assert [await coder.resolve(), await coder.resolve("open")] == [False, False]
    assert await elsewhere.verdict("make docs") == ("ask" if pause == "everywhere" else "allow")
    await coder.deny("make test")
    await owner.resume()
    assert [await coder.verdict("make docs"), await coder.verdict("make test")] == ["allow", "ask"]


async def test_the_audit_shows_controls_and_a_forget_takes_their_workspace(coder, project):
    await coder.owner.choose("response.tone", "direct")
    await coder.owner.pause()
    [paused] = await coder.approvals.audit(settings=True)
    assert (paused.kind, paused.workspace) == ("learning-pause", str(project.root))
    await coder.owner.forget()
    records = await coder.approvals.audit(settings=True)
    assert [(r.kind, r.workspace) for r in records] == [("learning-forget", None), ("learning-pause", None)]


async def test_a_screening_denies_by_rule_and_neither_stores_nor_releases(working):
    async with working(rules=(Rule(verdict="deny", command="make deploy"),)) as agent:
        await agent.confirm()
        before = await agent.owner.export_all()
        verdicts = [await agent.screen(call) for call in ("make deploy", "rm -rf /", "make docs", "ls")]
        assert verdicts == ["deny", "deny", None, None]
        assert await agent.owner.export_all() == before


@pytest.mark.parametrize("seen_by", ["check", "screen"])
async def test_a_constant_cwd_does_not_vouch_for_a_shell_that_has_moved(coder, project, seen_by):
    shell = {"persistent_shell": True, "cwd": project.root}
    await coder.confirm("cat Makefile")
    await getattr(coder, seen_by)("cd src", **shell)
    assert await coder.verdict("cat Makefile", **shell) == "ask"
    assert await coder.verdict("cat cart.py", persistent_shell=True, cwd=project.root / "src") == "allow"


@pytest.mark.parametrize("call", ["make docs", "rm src/cart.py", "cat .env"])
@pytest.mark.parametrize("enabled", [True, False])
async def test_an_unattended_agent_is_asked_for_30_days_about_what_was_refused(working, clock, call, enabled):
    async with working(enabled=enabled) as agent:
        await agent.deny(call)
        clock.advance(days=30)
        assert [await agent.screen(call, unattended=True), await agent.screen(call)] == ["ask", None]
        assert await agent.screen("cat src/cart.py", unattended=True) is None
        clock.advance(days=1)
        assert await agent.screen(call, unattended=True) is None


async def test_a_later_yes_ends_the_memory_of_a_refusal(coder):
    await coder.deny()
    await coder.confirm(times=1)
    assert await coder.screen(unattended=True) is None


async def test_an_unattended_agent_is_asked_before_it_changes_habitus_itself(coder, path):
    for call in ("habitus approvals settings --on", f"echo x >> {path}", ("Write", {"file_path": str(path)})):
        assert [await coder.screen(call, unattended=True), await coder.screen(call)] == ["ask", None]


async def test_a_denial_in_a_worktree_with_narrow_signatures_reaches_the_projects_entry(working, project):
    project.git("worktree", "add", str(tree := project.root.with_name("tree")))
    async with working() as wide, working(profile=False) as narrow:
        await wide.confirm()
        await Agent(narrow.app, workspace=tree).deny()
        assert await wide.verdict() == "ask"


@pytest.mark.parametrize("said", ["/learning pause", "/learning revoke make docs", "/learning ask make docs"])
async def test_so_does_a_command_there(working, project, said):
    project.git("worktree", "add", str(tree := project.root.with_name("tree")))
    async with working() as wide, working(profile=False) as narrow:
        await wide.confirm()
        await Agent(narrow.app, workspace=tree).say(said)
        assert await Agent(wide.app, workspace=tree).verdict() == "ask"


@pytest.mark.parametrize("how", ["denial", "revoke"])
async def test_a_no_reaches_another_spelling_of_the_same_push(coder, how):
    pushes = "git push -u origin main", "git push origin topic"
    for command in pushes:
        await coder.confirm(command)
    refused = "git push origin main"
    await (coder.deny(refused) if how == "denial" else coder.say(f"/learning revoke {refused}"))
    assert [await coder.verdict(command) for command in pushes] == ["ask", "allow"]


async def test_a_revoke_while_the_clock_is_ahead_holds_when_it_comes_back(coder, clock):
    await coder.confirm()
    clock.advance(days=40)
    await coder.say("/learning revoke make docs")
    clock.advance(days=-40)
    assert await coder.verdict() == "ask"
