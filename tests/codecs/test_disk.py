"""What the project shares, what git's verbs touch, and what changes a digest."""

import json
import os
import sqlite3
import subprocess
import sys

import pytest

from habitus_codecs.calls.disk import EVERYTHING, Disk, Protected, Reach, SlowError, secrets
from tests.codecs.trees import git, home, project, write

__all__ = ["home", "project"]  # the fixtures

RIPGREP = Reach(hidden=False, ignores="all")
PASSWORD = "q7Lm2xVb9Tz4"


def disk(top, *protected, on_loop=False):
    return Disk(str(top), Protected(map(str, protected)), on_loop=on_loop)


def ask(top, method, name=".", *more):
    seen = disk(top)
    return getattr(seen, method)(seen.find(name, seen.root), *more)


def commit(top, files=()):
    write(top, dict(files))
    git(top, "add", "-A")
    git(top, "commit", "-qm", "x")


@pytest.fixture
def shop(project):
    ignored = ".env\nlocal*\ndumps/\nnode_modules/\n__pycache__/\ndist/\n*.log\n.worktrees/\n"
    commit(project, {".gitignore": ignored, "src/cart.py": "x = 1\n", "config/app.yml": "debug: true\n"})
    return project


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("src/new.py", "", "shared"),
        ("config/local.yml", "", "private"),
        ("dumps/a/b.py", "", "private"),
        ("dist/app.js", "", "private"),
        (".git/config", None, "private"),
        (".git/HEAD", None, "shared"),
        ("../other.py", "", "private"),
        ("src/missing.py", None, "shared"),
        ("local_missing.py", None, "private"),
        (".env", "", "secret"),
        ("prod.env.json", "", "private"),
        ("node_modules/a/index.js", "", "shared"),
        ("node_modules/.cache/app/a.json", "", "private"),
        ("node_modules/a/.npmrc", "", "secret"),
        ("src/__pycache__/cart.cpython-311.pyc", "", "shared"),
        ("src/__pycache__/local_settings.cpython-311.pyc", "", "private"),
        ("src/config.py", "password: str = cfg.password", "shared"),
        ("src/config.py", "PASSWORD = 'hunter'", "private"),
        ("src/db.py", f"PASSWORD = '{PASSWORD}'", "private"),
        ("config/db.yml", f"password: {PASSWORD}".encode("utf-16"), "private"),
    ],
)
def test_a_file_is_shared_if_git_would_add_it_and_it_holds_no_secret(shop, name, content, expected):
    write(shop, {} if content is None else {name: content})
    assert ask(shop, "sharing", name) == expected


def test_a_tracked_file_is_shared_though_a_rule_names_it(shop):
    write(shop, {"dumps/schema.py": "", "dumps/other.py": ""})
    git(shop, "add", "-f", "dumps/schema.py")
    assert [ask(shop, "sharing", f"dumps/{name}.py") for name in ("schema", "other")] == ["shared", "private"]


def test_no_link_makes_a_private_file_shared(shop):
    write(shop, {"local.py": ""})
    (shop / "soft.py").symlink_to("local.py")
    os.link(shop / "local.py", shop / "hard.py")
    assert ask(shop, "sharing", "soft.py") == ask(shop, "sharing", "hard.py") == "private"


def test_an_ignored_clone_is_private_and_an_ignored_worktree_is_the_project(shop):
    git(shop, "init", "-q", "dumps/notes")
    git(shop, "worktree", "add", "-q", ".worktrees/a")
    assert ask(shop, "sharing", "dumps/notes/a.md") == "private"
    assert ask(shop, "sharing", ".worktrees/a/src/cart.py") == "shared"
    assert ask(shop, "sharing", ".worktrees/a/local.py") == "private"


def test_outside_a_repository_names_and_content_decide(tmp_path, home):
    write(tmp_path, {"ws/a.yml": "port: 1", "ws/b.yml": "password: hunter22"})
    assert [ask(tmp_path / "ws", "sharing", name) for name in ("a.yml", "b.yml")] == ["shared", "private"]


@pytest.mark.parametrize(
    ("files", "by_grep", "by_ripgrep"),
    [
        ({"node_modules/a/keys.json": "", "src/__pycache__/cart.pyc": ""}, "shared", "shared"),
        ({"src/.DS_Store": "", ".gitignore": "Thumbs.db", "Thumbs.db": ""}, "shared", "shared"),
        ({"config/local.py": ""}, "private", "shared"),
        ({".env": ""}, "secret", "shared"),
        ({".env": "", ".ignore": "!.env"}, "secret", "secret"),
        ({"config/db.yml": "password: hunter22"}, "private", "private"),
        ({"a/b/c/server.pem": ""}, "secret", "secret"),
    ],
)
def test_a_folder_is_as_shared_as_the_worst_file_that_a_search_opens(shop, files, by_grep, by_ripgrep):
    write(shop, files)
    assert [ask(shop, "sharing", ".", reach) for reach in (EVERYTHING, RIPGREP)] == [by_grep, by_ripgrep]


def test_a_search_of_an_ignored_folder_opens_it(shop):
    write(shop, {"dumps/a.py": ""})
    assert ask(shop, "sharing", "dumps", RIPGREP) == "private"


@pytest.mark.parametrize(
    ("text", "in_code", "in_settings"),
    [
        (f"url: postgres://shop:{PASSWORD}@db/shop", True, True),
        (f'"apiKey": "{PASSWORD}"', True, True),
        (f"SECRET_KEY = '{PASSWORD}'", True, True),
        ("-----BEGIN PRIVATE " + "KEY-----\nMIIE", True, True),
        ("x = 'ghp_" + "a1" * 18 + "'", True, True),
        (f"TOKEN={PASSWORD}", False, True),
        ("storePassword=hunter", False, True),
        ("<password>hunter</password>", False, True),
        ("url: postgres://postgres:postgres@db/shop", False, False),
        ("url: postgres://shop:${PASSWORD}@db/shop", False, False),
        ("password: ${{ secrets.DB }}\nid-token: write\nkey: deps-a1b2c3d4e5", False, False),
        ("password: <%= ENV['DB'] %>\npassword:\n  - x", False, False),
        ('"password": "Password", "jsonwebtoken": "^9.0.2"', False, False),
        ("PASSWORD = os.environ['DB']\ntoken = 'access_token2'", False, False),
    ],
)
def test_a_secret_is_told_from_a_placeholder(text, in_code, in_settings):
    assert (secrets.in_code(text.encode()), secrets.in_settings(text.encode())) == (in_code, in_settings)


def test_a_diff_is_judged_by_the_files_that_changed(shop):
    commit(shop, {"tests/server.pem": "a"})
    write(shop, {"src/cart.py": "x = 2\n", ".env": "A=1"})
    assert ask(shop, "diff_sharing") == "shared"
    write(shop, {"tests/server.pem": "b"})
    assert (ask(shop, "diff_sharing"), ask(shop, "diff_sharing", "src")) == ("secret", "shared")
    git(shop, "add", "tests")
    assert ask(shop, "diff_sharing") == "secret"


def test_a_diff_prints_what_was_removed(shop):
    commit(shop, {"config/db.yml": f"password: {PASSWORD}\n"})
    write(shop, {"config/db.yml": "password: ${DB}\n", "local.txt": "notes"})
    assert ask(shop, "diff_sharing") == "private"
    git(shop, "add", "-f", "local.txt")
    commit(shop)
    assert ask(shop, "diff_sharing") == "shared"
    git(shop, "rm", "--cached", "local.txt")
    assert ask(shop, "diff_sharing") == "private"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"src/new.py": "", "docs/a.md": "", ".env": "", "config/app.yml": "debug: false"}, "shared"),
        ({"db/migrations/9.sql": ""}, "shared"),
        ({"dump.sql": ""}, "private"),
        ({"customers.csv": ""}, "private"),
        ({"src/new.py": f"PASSWORD = '{PASSWORD}'"}, "private"),
        ({"src/id_rsa": ""}, "secret"),
    ],
)
def test_staging_a_folder_adds_only_source_and_documents(shop, files, expected):
    write(shop, files)
    assert (ask(shop, "add_sharing"), ask(shop, "add_sharing", ".", True)) == (expected, "shared")


def digests(top, *protected):
    seen = disk(top, *protected)
    found = seen.state(seen.root), seen.sources(seen.root)
    assert all(each.value and not each.why for each in found)
    return found


@pytest.mark.parametrize(
    ("name", "moves_state", "moves_sources"),
    [
        ("src/cart.py", True, True),
        ("migrations/9.py", True, True),
        (".env", True, False),
        ("config/local_settings.py", True, False),
        ("dumps/prod/target.json", True, False),
        ("local.stage/.stage", True, False),
        ("dist/prod.env", True, False),
        ("local_target.txt", True, False),
        ("dumps/.temp/project-ref", True, False),
        ("dumps/eu/prod/db.yml", True, False),
        ("local/tmp/config.json", True, False),
        ("dumps/.env.db", True, False),
        ("dumps/.env.log", True, False),
        ("local.pid", False, False),
        ("run.log", False, False),
        ("dist/app.js", True, False),
        ("node_modules/a/package.json", False, False),
        (".pytest_cache/v/lastfailed", False, False),
    ],
)
def test_which_files_the_digests_cover(shop, name, moves_state, moves_sources):
    before = digests(shop)
    write(shop, {name: "x = 2\n"})
    assert [a != b for a, b in zip(before, digests(shop), strict=True)] == [moves_state, moves_sources]


def test_staging_committing_and_undoing_leave_the_digests_and_a_branch_moves_the_state(shop):
    git(shop, "config", "core.autocrlf", "input")
    write(shop, {"src/new.py": "a\r\n"})
    (shop / "config/app.yml").unlink()
    state, sources = digests(shop)
    commit(shop)
    write(shop, {"src/cart.py": "x = 2\n"})
    write(shop, {"src/cart.py": "x = 1\n"})
    assert digests(shop) == (state, sources)
    git(shop, "switch", "-qc", "topic")
    assert (digests(shop)[0] != state, digests(shop)[1]) == (True, sources)


def test_a_remembered_file_is_read_again_when_its_size_and_mtime_are_put_back(shop, monkeypatch):
    monkeypatch.setattr("habitus_codecs.calls.disk.files._is_settled", lambda status: True)
    file = shop / "src/cart.py"
    before, status = digests(shop), file.stat()
    while file.stat().st_ctime_ns == status.st_ctime_ns:
        file.write_text("x = 2\n")
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert digests(shop) != before


def test_the_state_covers_what_a_link_leads_to_and_what_the_call_names(shop, tmp_path):
    write(tmp_path, {"shared.env": "A=1", "shop/dist/run.js": "a"})
    (shop / ".env").symlink_to(tmp_path / "shared.env")
    states = set()
    for change in ({}, {"shared.env": "A=2"}, {"shop/dist/run.js": "b"}):
        write(tmp_path, change)
        states.add(disk(shop).state(str(shop), [f"{shop}/dist/run.js"]))
    assert len(states) == 3


def test_habitus_own_database_is_no_part_of_the_state(shop):
    ours = shop / "learned", shop / "learned-wal"
    before = digests(shop, *ours)
    write(shop, {"learned": "a", "learned-wal": "b"})
    assert digests(shop, *ours) == before


def test_a_hosts_database_keeps_its_lock(shop):
    database = sqlite3.connect(shop / "app.db", isolation_level=None)
    database.execute("CREATE TABLE t (a)")
    database.execute("BEGIN EXCLUSIVE")
    digests(shop)
    assert ask(shop, "sharing", "app.db") == "private"
    probe = "import sqlite3; sqlite3.connect('app.db', timeout=0).execute('BEGIN EXCLUSIVE')"
    assert b"locked" in subprocess.run([sys.executable, "-c", probe], cwd=shop, capture_output=True).stderr
    database.close()


def test_past_the_limit_every_answer_says_so(shop, monkeypatch):
    for module in ("project", "search"):
        monkeypatch.setattr(f"habitus_codecs.calls.disk.{module}.MAX_WALKED", 3)
    state = disk(shop).state(str(shop))
    assert (state.value, "too large" in state.why) == ("", True)
    assert ask(shop, "sharing") == ask(shop, "add_sharing") == "unseen"


def test_on_the_loop_a_file_is_read_and_no_tree_is_walked(shop):
    seen = disk(shop, on_loop=True)
    assert seen.sharing(seen.find("src/cart.py", seen.root)) == "shared"
    for walk in (lambda d: d.sharing(d.find(d.root)), lambda d: d.state(d.root), lambda d: d.sources(d.root)):
        with pytest.raises(SlowError):
            walk(disk(shop, on_loop=True))


def test_a_pipe_in_the_project_is_never_waited_for(shop):
    for name in ("pipe.json", "src/.gitignore", "package.json"):
        os.mkfifo(shop / name)
    assert ask(shop, "sharing", "pipe.json") == "private"
    assert disk(shop).script("test", str(shop)).why


def commands_of(definition):
    return tuple(dict.fromkeys(line.text for line in definition.lines))


def script(top, scripts, name="test", **how):
    write(top, {"package.json": "\ufeff" + json.dumps({"scripts": scripts})})
    return disk(top).script(name, f"{top}/src", **how)


def test_a_script_is_itself_its_hooks_and_what_it_calls(shop):
    scripts = {
        "test": "run-s lint:* && vite build",
        "pretest": "a",
        "lint:js": "b",
        "prelint:js": "c",
        "x": "d",
    }
    found = script(shop, scripts)
    assert (set(commands_of(found)), found.packages[0]) == ({scripts["test"], "a", "b", "c"}, str(shop))
    assert script(shop, scripts | {"x": "e", "dev": "f"}).digest == found.digest
    for name in ("test", "posttest", "lint:js", "lint:css"):
        assert script(shop, scripts | {name: "other"}).digest != found.digest
    write(shop, {".npmrc": "script-shell=./x\n"})
    assert script(shop, scripts).digest != found.digest
    assert not script(shop, scripts, "deploy").found


def test_a_script_that_reaches_other_packages_is_defined_by_theirs_too(shop):
    write(shop, {"web/package.json": '{"scripts": {"test": "vitest", "build": "tsc", "x": "y"}}'})
    assert commands_of(script(shop, {"test": "jest"})) == ("jest",)
    assert commands_of(script(shop, {"test": "jest"}, everywhere=True)) == ("jest", "vitest")
    write(shop, {"turbo.json": '{"tasks": {"test": {"dependsOn": ["^build"]}}}'})
    assert set(commands_of(script(shop, {"test": "turbo run test"}))) == {"turbo run test", "vitest", "tsc"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "Makefile",
            "P := pytest\r\n.PHONY: clean\ntest: lint\n\t@$(P) \\\n\t-q\nlint: ; ruff\nclean:\n\trm a\n",
        ),
        ("justfile", 'p := "pytest"\ntest a="b:c": lint\n  @{{p}} -q\nlint:\n  ruff\nclean:\n  rm a\n'),
        (
            "Taskfile.yml",
            "tasks:\n  test:\n    desc: a b\n    deps: [lint]\n    cmds:\n      - pytest -q\n"
            "  lint: ruff\n  clean:\n    cmd: rm a\n",
        ),
        (
            "mise.toml",
            '[tasks]\nlint="ruff"\nclean="rm a"\n[tasks.test]\nrun="pytest -q"\ndepends=["lint"]\n',
        ),
    ],
)
def test_a_task_file_gives_the_commands_of_a_target_and_of_what_it_needs(shop, name, text):
    write(shop, {name: text})
    found = disk(shop).task_file([name], f"{shop}/src", ["test"])
    commands = {" ".join(command.split()) for command in commands_of(found)}
    assert {"pytest -q", "ruff"} <= commands
    assert "rm a" not in commands
    assert (found.lines[0].folder, found.complete) == (str(shop), True)
    write(shop, {name: text.replace("ruff", "flake8")})
    assert disk(shop).task_file([name], f"{shop}/src", ["test"]).digest != found.digest


def test_a_makefile_with_includes_has_a_default_target_in_its_kin(shop):
    write(shop, {"Makefile": "include mk/a.mk\nall: clean\n", "mk/a.mk": "clean:\n\t$(RM) a\n"})
    found = disk(shop).task_file(["Makefile"], str(shop), includable=["*.mk"])
    assert commands_of(found) == ("rm -f a",)


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("src/a.py", {".gitignore": "src/a.py"}),
        ("ship/scripts/a.py", {"ship/SKILL.md": ""}),
        ("scripts/a.js", {".husky/pre-commit": "node scripts/a.js"}),
        ("scripts/a.js", {"package.json": '{"scripts": {"postinstall": "node scripts/a.js"}}'}),
        ("tools/rules.py", {"tools/a.py": "", ".claude/settings.json": '{"command": "python tools/a.py"}'}),
        ("docs/a.md", {"AGENTS.md": "Read docs/a.md."}),
    ],
)
def test_editing_leaves_out_what_is_ignored_or_runs_or_steers(shop, name, files):
    def is_editable():
        seen = disk(shop)
        return seen.editable([seen.find(name, seen.root)])

    assert is_editable()
    write(shop, files)
    assert not is_editable()


def test_a_workspace_that_the_checkout_around_it_ignores_is_outside_a_repository(shop):
    inner = shop / "dumps/work"
    before = digests(inner)
    write(inner, {"a/b/c/d/query.sql": ""})
    assert digests(inner) != before
    assert ask(inner, "sharing", "a/b/c/d/query.sql") == "shared"


@pytest.mark.parametrize(
    ("folder", "changed"), [("dist/a/b", "helper.js"), ("dumps/clone", "a/b/c/query.sql")]
)
def test_the_state_covers_an_ignored_folder_that_a_task_runs_in(shop, folder, changed):
    git(shop, "init", "-q", "dumps/clone")
    before = disk(shop).state(f"{shop}/{folder}")
    write(shop / folder, {changed: ""})
    assert disk(shop).state(f"{shop}/{folder}") != before


def test_a_link_to_habitus_own_database_is_not_opened(shop):
    write(shop, {"ours.db": "{}"})
    (shop / "package.json").symlink_to("ours.db")
    assert disk(shop, shop / "ours.db").text(f"{shop}/package.json") is None


def test_a_dependencys_name_below_a_private_folder_shares_nothing(shop):
    write(shop, {".gitignore": "dumps/\nnode_modules/\n.venv/\nenv/\n*.secret.md\n", "env/pyvenv.cfg": ""})
    private = [
        "dumps/vendor/a.md",
        "dumps/__pycache__/a.md",
        "dumps/a.o",
        "vendor/a.secret.md",
        "env/prod.yml",
        ".venv/notes.txt",
    ]
    shared = [
        "env/pyvenv.cfg",
        "web/node_modules/a/b.js",
        ".venv/lib/a.py",
        "env/lib/python3/site-packages/a.py",
    ]
    assert [ask(shop, "sharing", name) for name in private + shared] == ["private"] * 6 + ["shared"] * 4


def test_the_state_covers_the_code_in_a_linked_folder_outside(shop, tmp_path):
    write(tmp_path, {"lib/a.py": "x = 1"})
    (shop / "lib").symlink_to(tmp_path / "lib")
    state, sources = digests(shop)
    write(tmp_path, {"lib/a.py": "x = 2"})
    assert (digests(shop)[0] != state, digests(shop)[1]) == (True, sources)


def test_too_many_changed_files_are_not_looked_through(shop, monkeypatch):
    monkeypatch.setattr("habitus_codecs.calls.disk.changes.MAX_CHANGED", 1)
    write(shop, {"src/cart.py": "x = 2"})
    assert ask(shop, "diff_sharing") == ask(shop, "add_sharing") == "shared"
    write(shop, {"config/app.yml": ""})
    assert ask(shop, "diff_sharing") == ask(shop, "add_sharing") == "unseen"
