"""Wide signatures of shell lines: reading, parts, spellings, what a command runs, and worktrees."""

import itertools
import json
import random
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from habitus_codecs.call import Coverage
from habitus_codecs.calls.sign.parts import MAX_PARTS
from habitus_codecs.config import Rule

TABLE = Path(__file__).with_name("calls_wide.txt").read_text("utf-8")
LINES = [line.replace("⏎", "\n") for line in TABLE.splitlines() if line[:1] not in "#"]
FILES = (
    ".env ops/id_rsa.pub notes/token.txt .plans/next.md .plans/state.json app/[slug]/page.tsx tools/gen.py"
)
GLOB_PIECES = r"* * ** ? ops id_rsa .pem .py / ! o a [^o] [!o] [^/] [a-z] [[:alpha:]] {o,x} {a/b,*} { \o"


@pytest.fixture(scope="module")
def filled(unchanged):
    unchanged.write(dict.fromkeys(FILES.split(), "") | {".ignore": "", "../other/build.sh": ""})
    unchanged.write({".gitignore": "notes/\n"})
    (unchanged.root / "out").symlink_to("../other")
    return unchanged


def read(project, call, **settings):
    return project.read(call, signatures="wide", **settings)


def entries(call):
    return {(part.key, part.runs, part.state) for part in call.parts}


def releases(learned, call):
    return not call.never and entries(call) <= learned


@pytest.mark.parametrize("line", LINES)
def test_the_table(line, filled):
    if line.startswith(("reads  ", "more  ")):
        marker, command = line.split("  ", 1)
        assert releases(entries(read(filled, "ls")), read(filled, command)) == (marker == "reads")
    else:
        confirmed, sign, then = line.split("  ")
        assert read(filled, confirmed).never is None
        assert releases(entries(read(filled, confirmed)), read(filled, then)) == (sign == "==>")


def test_no_narrow_key_is_a_wide_one(filled):
    calls = [*(part for line in LINES for part in line.split("  ")), ("Read", {"path": "../a"}), ("look", {})]
    wide = {part.key for call in calls for part in read(filled, call).parts}
    assert wide & {filled.read(call).key for call in calls} == {None}


# A command, the state that it changes, and the state that its meaning depends on.
COMMANDS = [
    ("ls", "", "names"),
    ("cat a.py", "", "names files"),
    ("cat ../a.py", "", "names files"),
    ("make docs", "", "names files makefile"),
    ("npm test | tail -5", "", "names files"),
    ("git add a.py", "", "names"),
    ("git push", "", "names branch"),
    ("git switch other", "branch files", "names"),
    ("export A=1", "names", "names"),
    ("ln -s ../other a.py", "names", "names"),
    ("echo a > Makefile", "makefile", "names"),
]


def test_a_released_line_does_nothing_that_its_parts_would_not(filled):
    """Against a model of the shell, in which a command does one thing for each folder and earlier change."""
    chance, released = random.Random(3), 0
    alone = {
        (command, folder): read(filled, f"cd {filled.root / folder} && {command}")
        for (command, _, _), folder in itertools.product(COMMANDS, (".", "web", "missing"))
    }
    for _ in range(600):
        taught = {each for each in alone if not alone[each].never and chance.random() < 0.8}
        learned = set().union(*(entries(alone[each]) for each in taught))
        line, states, done = "", {(".", True, frozenset())}, set()
        for at in range(chance.randint(2, 4)):
            joint = chance.choice(["&&", "||", ";", "\n"]) if at else ""
            target = chance.choice(["web", "missing", "."]) if chance.random() < 0.25 else None
            command, changes, needs = chance.choice(COMMANDS)
            line += f" {joint} {f'cd {filled.root / target}' if target else command}"
            before, states = states, set()
            for folder, ok, changed in before:
                if joint == ("||" if ok else "&&"):
                    states.add((folder, ok, changed))
                elif target:
                    states.add((folder, False, changed) if target == "missing" else (target, True, changed))
                else:
                    done.add(
                        (
                            command,
                            folder,
                            bool(changed & {*needs.split(), *(f"{n} {folder}" for n in needs.split())}),
                        )
                    )
                    more = {f"{name} {folder}" if name == "makefile" else name for name in changes.split()}
                    states |= {(folder, ok, changed | more) for ok in (True, False)}
        if releases(learned, read(filled, line)):
            released += 1
            for command, folder, is_changed in done:
                assert not is_changed, line
                assert releases(learned, alone[command, folder]), line
    assert released > 50


def test_each_part_says_what_it_covers_and_why_it_asks(filled):
    call = read(filled, "ls && git add README.md && make docs && rm a && cat README.md")
    assert [(part.kind, part.never) for part in call.parts] == [
        ("reading", None),
        ("shell-bash", None),
        ("shell-bash", None),
        ("shell-bash", "deletes"),
    ]
    assert (call.never, call.parts[0].skeleton) == ("deletes", "Read files in this project")
    assert [part.coverage for part in call.parts[1:3]] == [
        Coverage("call", "git add", varies=("file",)),
        Coverage("check", "make docs"),
    ]


def test_limits_on_a_line(filled):
    def commit(size):
        return read(filled, f"git commit -m \"$(cat <<'EOF'\n{'a line. ' * (size // 8)}\nEOF\n)\"")

    assert commit(16 << 10).skeleton == "git commit -m <text>"
    assert commit(18 << 10).never
    assert read(filled, "ls;" * (MAX_PARTS + 1)).never == "has more than 32 commands"
    assert read(filled, 'tool "' + "make a " * 100 + '"').never == "is too long"
    assert read(filled, "xargs " + "-a " * 300 + "rm").never
    assert read(filled, "tool " + "a" * 5000 + "/../.env").never


def test_only_a_project_is_read_as_one(project, monkeypatch):
    assert read(project, "git log -p", workspace="web").kind != "reading"
    assert read(project, "cat index.js", workspace="web").kind == "reading"
    assert read(project, "cat srv/a", workspace="/").kind != "reading"
    monkeypatch.setenv("HOME", str(project.root))
    assert read(project, "ls").kind != "reading"


def test_a_search_of_gits_settings_asks_if_they_hold_a_login(project):
    assert read(project, "grep -r a .").kind == "reading"
    project.git("remote", "add", "origin", "https://ada:placeholder@example.com/a")
    assert read(project, "grep -r a .").category == read(project, "rg --hidden a").category == "protected"
    assert read(project, "git add .").never is None
    project.write({".git/modules/lib/config": (project.root / ".git/config").read_text()})
    project.git("remote", "remove", "origin")
    assert read(project, "grep -r a .").category == "protected"


def test_rules_see_the_shell_that_runs_a_script(filled):
    assert (
        read(filled, "bash tools/build.sh", rules=(Rule(verdict="deny", command="bash"),)).verdict == "deny"
    )


def manifest(**tables):
    return json.dumps(tables)


@pytest.mark.parametrize(
    ("command", "files", "changed", "asks"),
    [
        ("make docs", {}, "Makefile", True),
        ("make docs", {}, "GNUmakefile", True),
        ("make docs", {}, "src/cart.py", False),
        ("make docs", {"Makefile": "-include mk/*.mk\n", "mk/a.mk": ""}, "mk/a.mk", True),
        ("make docs", {"Makefile": "include $(TOP)/rules.mk\n"}, "rules.mk", True),
        ("make -C web docs", {"web/Makefile": ""}, "web/Makefile", True),
        ("make -sf tools/a.mk docs", {}, "tools/a.mk", True),
        ("timeout 5 nohup make docs", {}, "Makefile", True),
        ("my-wrapper make docs", {}, "Makefile", True),
        ("cd web && just a", {"justfile": "import 'b.just'\n"}, "b.just", True),
        ("make docs", {"Makefile": "D := a/b\ninclude c.mk \\\n $(D)/d.mk\n"}, "a/b/d.mk", True),
        ("task a", {"Taskfile.yml": "includes:\n  docs: ./docs\n"}, "docs/Taskfile.yml", True),
        ("just a", {"justfile": "mod docs\n"}, "docs/justfile", True),
        ("docker build -t app web", {}, "web/Dockerfile", True),
        ("./gradlew :app:check", {}, "app/build.gradle", True),
        ("npx gulp build", {}, "gulpfile.js", True),
        ("node --run test", {}, "package.json", True),
        ("node test", {}, "test.js", True),
        ("python -m cProfile src/cart.py", {}, "src/cart.py", True),
        ("npx vite-node web/index.js", {}, "web/index.js", True),
        ("cat README.md | tee Makefile && make docs", {}, "README.md", True),
        ("git apply a.patch && make docs", {}, "a.patch", True),
        ("deno run -c a.json web/index.js", {"a.json": ""}, "web/index.js", True),
        ("go run a.go b.go", {"a.go": "", "b.go": ""}, "b.go", True),
        ("COMPOSE_FILE=dev.yml docker compose up", {"dev.yml": ""}, "dev.yml", True),
        ("just web/build", {}, "web/justfile", True),
        ("npx nx build web", {}, "apps/web/project.json", True),
        ("pnpm -r test", {}, "web/package.json", True),
        ("npm test", {}, "web/package.json", False),
        ("make docs", {"Makefile": "include $(addprefix mk/,a.mk)"}, "mk/a.mk", True),
        ("make docs", {"Makefile": "docs:\n\t$(MAKE) -C web"}, "web/Makefile", True),
        ("make docs", {}, "web/Makefile", False),
        ("task a", {}, "Taskfile.yml", True),
        ("mise run a", {}, "mise-tasks/a/b", True),
        ("docker compose up", {}, "compose.yaml", True),
        ("cd web && npm t", {}, "package.json", True),
        ("npm --prefix web test", {}, "web/package.json", True),
        (
            "pnpm -F web test",
            {"pnpm-workspace.yaml": "packages:\n  - 'apps/*'\n"},
            "apps/a/package.json",
            True,
        ),
        ("yarn workspace web test", {"package.json": manifest(workspaces=["web"])}, "web/package.json", True),
        ("./tools/build.sh", {}, "tools/build.sh", True),
        ("sh -e tools/build.sh", {}, "tools/build.sh", True),
        ("uv run python -u src/cart.py", {}, "src/cart.py", True),
        ("uv run src/cart.py", {}, "src/cart.py", True),
        ("python -m src.cart", {}, "src/cart.py", True),
        ("npx tsx web/index.js", {}, "web/index.js", True),
        ("bun run web/index.js", {}, "web/index.js", True),
        ("node -r ./a.js web/index", {"a.js": ""}, "web/index.js", True),
        ("source .venv/bin/activate", {}, ".venv/bin/activate", True),
        ("cp README.md a.sh && ./a.sh", {}, "README.md", True),
        *(
            (f"{start} tools.gen", {"tools/gen.py": ""}, "tools/gen.py", True)
            for start in (
                *("python -um", "python3.12 -X dev -Bm", "uv run -m", "uv run --module", "coverage run -m"),
                *("python -m pdb -m", "poetry run python -um", "my-wrapper -m", "my-wrapper python -um"),
            )
        ),
        ("python -msrc.cart", {}, "src/cart.py", True),
        ("python -Ximporttime src/cart.py", {}, "src/cart.py", True),
        ("PYTHONPATH=tools python -m gen", {}, "tools/gen.py", True),
        ("uv --directory tools run gen.py", {}, "tools/gen.py", True),
        ("uv run --directory tools -m gen", {}, "tools/gen.py", True),
        ("env -C tools ./build.sh", {}, "tools/build.sh", True),
        ("env --chdir=web make docs", {}, "web/Makefile", True),
        ("my-wrapper tools/test_all.sh", {}, "tools/test_all.sh", True),
        ("ruby -r./a web/b.rb", {}, "a.rb", True),
        ("node web", {"web/package.json": manifest(main="a.js")}, "web/a.js", True),
        ("pnpm --filter web exec tsx a.ts", {"web/package.json": "{}"}, "web/a.ts", True),
        ("make --direc=web docs", {}, "web/Makefile", True),
        ("make -skBwCweb docs", {}, "web/Makefile", True),
        ("make -C a -C b --makef c.txt", {"a/b/c.txt": "include d"}, "a/b/d", True),
        ("make -I mk docs", {"Makefile": "include a.inc", "mk/a.inc": ""}, "mk/a.inc", True),
        ("rake a", {}, "Rakefile.rb", True),
        ("rake a", {"Rakefile": "require_relative 'tools/a'"}, "tools/a.rb", True),
        ("mage a", {"any.go": "//go:build mage"}, "any.go", True),
        ("mage build", {"main.go": "package main"}, "main.go", False),
        ("poe a", {}, "poe_tasks.toml", True),
        ("poe a", {"pyproject.toml": 'include = ["ci/a.toml"]'}, "ci/a.toml", True),
        ("mise run a", {}, ".config/mise/conf.d/a.toml", True),
        ("mise run a", {}, "mise.ci.toml", True),
        ("mise run a", {"mise.toml": 'includes = [\n "{{config_root}}/ci",\n]'}, "ci/a", True),
        ("task a", {}, "Taskfile.dist.yaml", True),
        ("just a", {"JustFile": "import 'b c.inc'"}, "b c.inc", True),
        ("tox -c ci/a.ini", {}, "ci/a.ini", True),
        ("tox -c web", {}, "web/tox.ini", True),
        ("tox -qcci/a.txt", {}, "ci/a.txt", True),
        ("invoke -c jobs a", {}, "jobs.py", True),
        ("MAKEFLAGS=-Cweb make a", {}, "web/Makefile", True),
        ("MAKEFILES=a.txt make a", {}, "a.txt", True),
        ("NODE_OPTIONS='-r ./a.js' npm test", {}, "a.js", True),
        ("PATH=tools:/bin my-tool", {}, "tools/my-tool", True),
        ("my-runner < web/index.js", {}, "web/index.js", True),
        ("cat web/index.js | my-runner", {}, "web/index.js", True),
        ("my-runner web/*.js", {}, "web/index.js", True),
        ("python src/c*.py", {}, "src/cart.py", True),
        ("go run ./cmd/a", {}, "cmd/a/main.go", True),
        ("yarn gulp a", {}, "gulpfile.js", True),
        ("poetry poe a", {}, "poe_tasks.toml", True),
        ("my-wrapper make -f a.mk", {"a.mk": "include b"}, "b", True),
        ("fab a", {}, "fabfile.py", True),
        ("docker image build web", {}, "web/Dockerfile", True),
        ("pytest tests/test_cart.py", {}, "tests/test_cart.py", False),
    ],
)
def test_a_change_to_what_a_command_runs_makes_it_ask(command, files, changed, asks, project):
    project.write(files)
    before = read(project, command)
    project.write({changed: "# other" if changed.endswith(".toml") else manifest(scripts={"test": "other"})})
    after = read(project, command)
    assert (before.never, after.never, after.key) == (None, None, before.key)
    assert (entries(after) != entries(before)) == asks


def test_a_task_file_above_the_workspace_counts(project):
    before = read(project, "npm test", workspace="web")
    project.write({"package.json": manifest(scripts={"test": "other"})})
    assert entries(read(project, "npm test", workspace="web")) != entries(before)


def test_tasks_from_the_input_are_never_learned(project):
    assert read(project, "make -f - < README.md").never == "may take its tasks from its input"


@pytest.mark.parametrize("program", ["grep", "rg"])
def test_a_search_that_opens_a_credential_is_never_reading(program, project):
    """Against the program itself, with globs put together from every dialect's syntax."""
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    project.write({"ops/id_rsa": "needle", "ops/a.pem": "needle"})
    flags = ("--include=", "--exclude-dir=") if program == "grep" else ("--glob=", "--glob=!")
    chance, outcomes = random.Random(5), set()
    for _ in range(400):
        glob = "".join(chance.choices(GLOB_PIECES.split(), k=chance.randint(1, 3)))
        words = [program, "-rl" if program == "grep" else "-l", chance.choice(flags) + glob, "needle", "."]
        opens = bool(subprocess.run(words, cwd=project.root, capture_output=True, check=False).stdout)
        outcomes.add(outcome := (opens, read(project, shlex.join(words)).kind == "reading"))
        assert outcome != (True, True), words
    assert outcomes >= {(True, False), (False, True)}


def test_only_a_manifests_scripts_count(project):
    before = read(project, "npm test")
    project.write({"package.json": "\ufeff" + manifest(version="2", scripts={"test": "vitest run"}) + "\r\n"})
    assert entries(read(project, "npm test")) == entries(before)


def test_what_is_digested_is_bounded(project):
    assert read(project, "./tools/build.sh", on_loop=True) is None
    project.write({"Makefile": "#" * (2 << 20)})
    assert read(project, "make docs").never == "runs a file that is too large or could not be read"


@pytest.mark.parametrize("folder", ["../wt", ".claude/worktrees/a"])
def test_a_worktree_shares_its_checkouts_entries_within_its_own_folder(folder, project):
    project.git("worktree", "add", folder)
    for command in ("ls", "make docs"):
        there = read(project, command, workspace=folder)
        assert (there.home, entries(there)) == (str(project.root), entries(read(project, command)))
    task = "cd web && ../tools/build.sh > log"
    assert read(project, task, workspace=folder).key == read(project, task).key
    for command in (f"cat {project.root}/README.md", f"{project.root}/tools/build.sh", "tool ../b"):
        assert read(project, command, workspace=folder).key != read(project, command).key
    assert project.read("make docs", workspace=folder).home == ""


def test_a_folder_that_only_claims_to_be_a_worktree_shares_nothing(project):
    project.git("worktree", "add", "../wt")
    project.write({"../other/.git": (project.root / "../wt/.git").read_text()})
    assert read(project, "ls", workspace="../other").home == ""
    (project.root / "../other/.git").unlink()
    (project.root / "../other/.git").symlink_to("../wt/.git")
    assert read(project, "ls", workspace="../other").home == ""
