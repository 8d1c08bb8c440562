"""Each kind of call that is promised never to be learned, and what only looks like one."""

from pathlib import Path

import pytest

from habitus_codecs.calls.disk.files import MAX_ON_LOOP
from habitus_codecs.config import Rule

TABLE = Path(__file__).with_name("calls_kinds.txt").read_text("utf-8")
HOLDS = "reads a directory that holds a credential or Habitus's files"
NO_PUSH = (Rule(verdict="deny", command="git push"),)


@pytest.mark.parametrize("line", [line for line in TABLE.splitlines() if line[:1] not in "#"])
def test_a_command_is_of_its_kind(line, unchanged):
    kind, command = line.split("  ", 1)
    call = unchanged.read(command, categories={"publish": "deny"})
    if kind == "learned":
        assert (call.never, call.verdict) == (None, None)
    elif kind == "publish":
        assert call.verdict == "deny"
    elif kind == "fuse":
        assert (call.risk, call.never[:17]) == ("HIGH", "may write outside")
    elif kind == "unknown":
        assert call.never.startswith("uses a verb of")
    else:
        assert call.never
        assert kind in ("never", call.category)


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        ("npm publish", "npm pub"),
        ("npm i", "npm add x"),
        ("docker push", "docker image push app"),
        ("docker image push", "docker push app"),
        ("docker compose up", "docker-compose up"),
        ("git push", "git send-pack origin main"),
    ],
)
def test_a_deny_rule_covers_each_spelling_of_its_verb(rule, command, unchanged):
    assert unchanged.read(command, rules=(Rule(verdict="deny", command=rule),)).verdict == "deny"


IMPLIED = [
    *("git push", "git push origin", "git push -u origin HEAD", "git push origin @", "git push -o a origin"),
    *("git push origin HEAD:review", "git -C web push", "make && nohup git push", "my-wrapper git push"),
    *("git pull", "git merge other", "git rebase other", "gh pr merge --squash", "gh pr merge ''"),
    *("git lfs push origin HEAD", "git svn dcommit", "git revert HEAD", "git commit --amend"),
]
NAMED = ["git push origin topic", "git push origin header", "gh pr merge 7", "git commit -m a", "git fetch"]


def test_the_current_branch_is_pinned_where_it_is_implied(project):
    def keys(branch):
        project.git("switch", "-C", branch)
        return {command: project.read(command).key for command in IMPLIED + NAMED}

    topic, main = keys("topic"), keys("main")
    assert all(topic.values())
    assert [command for command in topic if topic[command] != main[command]] == IMPLIED
    assert keys("topic") == topic


def test_a_worktree_has_a_branch_of_its_own(project):
    project.git("worktree", "add", "wt")
    before = project.read("git -C wt push").key, project.read("git push").key
    project.git("-C", "wt", "switch", "-c", "next")
    assert project.read("git -C wt push").key != before[0]
    assert project.read("git push").key == before[1]


def test_a_branch_that_cannot_be_told_is_never_learned(project):
    unknown = "acts on the current branch, which could not be told"
    for command in ("git switch - && git push", "GIT_DIR=a git push", "git --git-dir=a push"):
        assert project.read(command).never == unknown
    project.write({".git/HEAD": "ref: refs/heads/.invalid\n"})
    assert project.read("git push").never == unknown


def test_a_rule_for_a_branch_sees_a_push_that_implies_it(unchanged):
    rules = (Rule(verdict="deny", command="git push origin main"),)
    assert unchanged.read("git push", rules=rules).verdict == "ask"


@pytest.mark.parametrize(
    ("secret", "call", "opens"),
    [
        ("ops/host/id_rsa", "grep -r a ops", True),
        ("ops/host/id_rsa", "grep -r a", True),
        ("ops/host/id_rsa", "rg a", True),
        ("ops/host/id_rsa", "git grep a", True),
        ("ops/host/id_rsa", "git add .", True),
        ("ops/host/id_rsa", "git -C ops add host", True),
        ("ops/host/id_rsa", "diff -r ops src", True),
        ("ops/host/id_rsa", "cp -r ops web", True),
        ("ops/host/id_rsa", "tar -cf a.tar ops", True),
        ("ops/host/id_rsa", ("grep", {"pattern": "a", "path": "ops"}), True),
        ("ops/host/id_rsa", "grep -r --exclude=a --include=*.py a ops", True),
        ("ops/host/id_rsa", "grep -r --include=*.py a ops", False),
        ("ops/host/id_rsa", "grep -r --exclude-dir=host a ops", False),
        ("ops/host/id_rsa", "rg -g '!host' a ops", False),
        ("ops/host/id_rsa", "rg -t py a", False),
        ("ops/host/id_rsa", "git diff --no-index web ops", True),
        ("ops/host/id_rsa", "find ops -type f | xargs grep a", True),
        ("ops/host/id_rsa", "find ops -exec cat {} +", True),
        ("ops/host/id_rsa", "ag a ops", True),
        ("ops/host/id_rsa", "find ops -name '*.py' | xargs grep a", False),
        ("ops/host/id_rsa", "make | rg a", False),
        ("ops/host/id_rsa", "ls -R ops", False),
        ("ops/host/id_rsa", "grep -r a src", False),
        ("ops/host/.env", "grep -r a ops", True),
        ("ops/host/.env", "rg a ops", False),
        ("ops/host/.env", "rg --hidden a ops", True),
        ("ops/host/.env", "rg -uu a ops", True),
        ("ops/host/.env", "rg -t sh a ops", True),
        ("ops/.env.js", "grep -r --include=*.js a ops", True),
        ("ops/.aws/a.py", "grep -r a ops", True),
        ("ops/built/a.pem", "rg a ops", False),
        ("ops/built/a.pem", "git add ops", False),
        ("ops/built/a.pem", "grep -r a ops", True),
        ("ops/a/other.key", "rg a ops", False),
        ("ops/a/kept.key", "rg a ops", True),
        ("ops/a/secrets.json", "rg -g '*.{md,json}' a ops", True),
    ],
    ids=str,
)
def test_a_recursive_read_asks_if_it_would_open_a_credential(secret, call, opens, project):
    project.write({secret: "", ".gitignore": "[Bb]uilt/\r\n*.key\n!kept.key\nsecrets.json\n"})
    assert project.read(call).never == (HOLDS if opens else None)


def test_a_followed_link_is_looked_through(project):
    project.write({"../other/deep/id_rsa": ""})
    (project.root / "src/link").symlink_to("../../other")
    assert (project.read("grep -r a src").never, project.read("grep -R a src").never) == (None, HOLDS)


def test_a_look_is_bounded_and_more_so_on_the_loop(project, monkeypatch):
    assert project.read("cat src/cart.py", on_loop=True) == project.read("cat src/cart.py")
    project.write({f"web/{number}": "" for number in range(MAX_ON_LOOP)})
    assert project.read("grep -r a web", on_loop=True) is None
    assert project.read("grep -r a web").never is None
    monkeypatch.setattr("habitus_codecs.calls.disk.search.MAX_WALKED", MAX_ON_LOOP - 1)
    assert project.read("grep -r a web").never == "reads a directory with too many names below it to check"


@pytest.mark.parametrize(
    ("call", "moves"),
    [
        *((line, True) for line in ("cd ..", "cd", "cd /srv && ls", "ls; cd -", "cd $A", "pushd web")),
        *((line, True) for line in (". ./a", "builtin cd ..", "cd web && ls", "for a in b; do ls; done")),
        (("shell", {"command": "cd .."}), True),
        *((line, False) for line in ("ls ..", "cd . && ls", "rm a", "git -C .. status")),
        (("look", {"at": ".."}), False),
    ],
    ids=str,
)
def test_a_line_that_may_change_directory_says_so(call, moves, unchanged):
    assert unchanged.read(call).may_change_directory == moves


@pytest.mark.parametrize("signatures", ["narrow", "wide"])
@pytest.mark.parametrize("tool", ["bash", "shell", "run", "mcp__box__start"])
@pytest.mark.parametrize(
    "args",
    [
        {"command": "make && git push"},
        {"cmd": "git push"},
        {"command": ["bash", "-lc", "git push"]},
        {"commands": ["make", "git push"]},
        {"action": {"command": "git push"}},
        {"command": "git", "args": ["push"]},
        {"steps": [{"command": "git push"}]},
        {"cmd": "sudo ls"},
        {"cmd": "npm pub"},
    ],
    ids=str,
)
def test_denies_see_the_command_of_any_tool(tool, args, signatures, unchanged):
    rules = (Rule(verdict="allow", tool="*"), *NO_PUSH)
    call = unchanged.read((tool, args), rules=rules, categories={"publish": "deny"}, signatures=signatures)
    assert call.verdict == "deny"


def test_an_undeclared_shell_names_the_setting_that_lets_it_learn(unchanged):
    call = ("shell", {"cmd": "make docs"})
    assert "approvals.shell_tools" in unchanged.read(call).advice
    declared = unchanged.read(call, shell_tools={"shell": "bash"})
    assert (declared.never, declared.advice, declared.skeleton[:9]) == (None, "", "make docs")
    assert unchanged.read(call, rules=(Rule(verdict="allow", command="make"),)).verdict is None
    assert unchanged.read(("run", {"cmd": "rm -r src"})).never == "deletes"
    editor = unchanged.read(("text_editor", {"command": "view", "path": "a.py"}))
    assert (editor.never, editor.advice) == (None, "")


@pytest.mark.parametrize(
    ("tool", "writes"),
    [
        *((name, False) for name in ("get_post", "getRelease", "mcp__gitlab__list_merge_requests")),
        ("gitlab_get_merge_request", False),
        *((name, True) for name in ("create_post", "get_and_post", "mcp__search__post", "list_send")),
    ],
)
def test_a_noun_after_a_verb_that_looks_is_no_write(tool, writes, unchanged):
    assert bool(unchanged.read((tool, {"id": 7})).never) == writes


@pytest.mark.parametrize("workspace", [".claude/worktrees/a", ".codex/worktrees/a/shop"])
def test_an_agents_worktree_is_an_ordinary_workspace(workspace, unchanged):
    assert unchanged.read("cat src/cart.py", workspace=workspace).never is None
    for path in (".claude/settings.json", "../../settings.json", ".git"):
        if not (path.startswith("..") and "codex" in workspace):
            assert unchanged.read(f"cat {path}", workspace=workspace).category == "protected"
