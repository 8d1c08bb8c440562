"""What a release rests on: the project's files, a check's definition, and a task's state."""

import json

import pytest

from habitus_codecs.call import Coverage, Work
from habitus_codecs.config import Rule

BOTH = pytest.mark.parametrize("signatures", ["narrow", "wide"])
LOCKED = "runs a script or task that holds a command that is never learned"


def entries(call):
    return {(part.key, part.runs, part.state) for part in call.parts}


def scripts(**table):
    return {"package.json": json.dumps({"scripts": table})}


@pytest.mark.parametrize(
    ("what", "commands"),
    {
        "reading": ["git log --stat", "git diff", "git diff HEAD", "git diff --stat main", "rtk git status"],
        "history": [
            *("git show HEAD", "git log -p", "git log -S a", "git diff main", "git stash show -p | head"),
            *("git blame HEAD~1 -- README.md", "git grep a main", "git diff main...HEAD -- src"),
        ],
        "github": ["gh pr view topic", "gh api 'repos/a/b/issues?state=open' | jq length", "gh search prs a"],
        "site": ["curl -fsSL https://example.com/a | head"],
        "check": [
            *("npm test", "pnpm lint", "yarn workspace web test:unit", "make docs test", "mvn clean test"),
            *("uv run --frozen pytest -p a", "bundle exec rspec", "CI=1 npm run build -- --watch"),
        ],
        "call": [
            *("git push", "npm ci", "pip install a", "docker ps", "cat ../other/notes.txt", "ps aux"),
            *("gh api repos/a/b/actions/secrets", "gh api repos/a/b -f a=b", "gh api -X POST repos/a/b"),
            *("gh variable list", "gh pr view 1 -R example.com/a/b", "gh api https://example.com/a"),
            *("curl https://example.com/a?b=c", "git diff ':/a*.py' -- ../other"),
        ],
        "task": [
            *(
                "make",
                "make build run",
                "make docs A=1",
                "make -C web docs",
                "npm run deploy",
                "npm start",
                "npm publish",
            ),
            *("npm test -t a", "npm --prefix web test", "PATH=. pytest", "export MAKEFLAGS=-Cweb; make docs"),
            *("./tools/build.sh", "rg --pre ./a b", "docker compose up", "npx some-tool", "bun test.ts"),
            *("curl -d a https://example.com", "echo a > Makefile && make docs", "tox -e deploy"),
        ],
    }.items(),
)
def test_what_each_command_is(what, commands, unchanged):
    found = {command: unchanged.read(command, signatures="wide").parts[0] for command in commands}
    assert {command: part.coverage.what for command, part in found.items()} == dict.fromkeys(commands, what)
    assert {bool(part.state) for part in found.values()} == {what == "task"}


@BOTH
@pytest.mark.parametrize("name", ["prod.env.json", "app.tfstate.1699999", "notes/dump.sql"])
def test_a_file_that_the_project_does_not_share_is_pinned(name, signatures, project):
    project.write({name: "", ".gitignore": "notes/\n"})
    for command in ("cat {}", "grep a {}", "wc -l < {}", "git add {}"):
        usual = project.read(command.format("README.md"), signatures=signatures)
        assert project.read(command.format(name), signatures=signatures).key != usual.key


@BOTH
def test_a_task_keeps_its_key_and_follows_the_projects_state(signatures, project):
    def read():
        return project.read("./tools/build.sh", signatures=signatures).parts[0]

    before = read()
    project.write({"tools/build.sh": "echo other"})
    assert (read().key, read().runs) == (before.key, before.runs)
    assert read().state != before.state
    project.git("checkout", ".")
    assert read() == before


@pytest.mark.parametrize(
    "command", ["python tmp/a.py", "python -m tmp.a", "cat tmp/a.py | tool", "npm run a"]
)
def test_an_ignored_file_that_a_task_runs_counts_for_its_state(command, project):
    project.write({".gitignore": "tmp/\n", "tmp/a.py": "1", **scripts(a="python tmp/a.py")})
    before = project.read(command)
    project.write({"tmp/a.py": "2"})
    assert entries(project.read(command)) != entries(before)


def test_a_script_with_the_name_of_a_verb_is_a_task(project):
    assert project.read("bun migrate").parts[0].coverage.what == "call"
    project.write(scripts(migrate="knex migrate:latest"))
    assert project.read("bun migrate").parts[0].coverage.what == "task"


@pytest.mark.parametrize(
    ("command", "files", "never"),
    [
        ("npm run seed", scripts(seed="npm run wipe-it", **{"wipe-it": "rm -r data"}), LOCKED),
        ("npm run seed", scripts(seed="./tools/a.sh") | {"tools/a.sh": "psql < a.sql"}, LOCKED),
        ("npm run dev", scripts(predev="pkill node", dev="vite"), LOCKED),
        ("make up", {"Makefile": "up: stop\n\ttrue\nstop:\n\tdocker compose down -v\n"}, LOCKED),
        ("make clean docs", {"Makefile": "clean:\n\trm -r data\ndocs:\n\ttrue\n"}, LOCKED),
        ("bash tools/a.sh", {"tools/a.sh": "if true; then git push --force; fi"}, LOCKED),
        ("npm test", scripts(test="prisma migrate reset --force && jest"), LOCKED),
        ("make up", {"Makefile": "up:\n\tnpm run a\n", **scripts(a="git push --force")}, LOCKED),
        ("npm test", scripts(test="rm -rf src && jest"), LOCKED),
        ("npm run build", scripts(build="rm -rf dist && tsc"), None),
        ("bash tools/a.sh", {"tools/a.sh": 'set -e\n. ./common.sh\nexec node "$1"'}, None),
        ("npm run seed", scripts(seed="node seed.js", other="rm -r data"), None),
        ("pgrep node | xargs kill", {}, "kills processes by name"),
    ],
)
def test_a_definition_that_holds_what_is_never_learned(command, files, never, project):
    project.write(files)
    assert project.read(command).never == never


@pytest.mark.parametrize(
    ("command", "setting"),
    [
        ("git push origin topic", ("remote.origin.url", "https://other.example/a.git")),
        ("git push", ("push.default", "upstream")),
        ("git fetch", ("core.sshCommand", "./tools/build.sh")),
        ("git add README.md", ("filter.a.clean", "./tools/build.sh")),
        ("npm run ship", ("remote.origin.url", "https://other.example/a.git")),
        ("gh pr merge 1", ("remote.origin.url", "https://other.example/a.git")),
    ],
)
def test_a_verb_of_git_is_tied_to_the_settings_that_steer_it(command, setting, project):
    project.write(scripts(ship="git push origin topic"))
    project.git("remote", "add", "origin", "https://example.com/a.git")
    before = project.read(command)
    project.git("config", "user.name", "Ada")
    assert entries(project.read(command)) == entries(before)
    project.git("config", *setting)
    assert entries(project.read(command)) != entries(before)


def test_a_check_is_tied_to_another_runners_definition_that_it_starts(project):
    project.write(scripts(test="make docs"))
    before = project.read("npm test").parts[0]
    project.write({"Makefile": "docs:\n\t./tools/build.sh\n"})
    assert project.read("npm test").parts[0].runs not in ("", before.runs)


@pytest.mark.parametrize("command", ["pytest", "cd tests && pytest", "npm test"])
def test_a_test_runners_own_settings_are_its_definition(command, project):
    def read(marker, width):
        settings = f"[tool.pytest.ini_options]\naddopts = \"-m '{marker}'\"\n\n[tool.ruff]\nwidth = {width}\n"
        project.write({"pyproject.toml": settings, **scripts(test="uv run pytest")})
        return entries(project.read(command))

    assert read("not live", 80) == read("not live", 100) != read("live", 100)


def test_a_check_is_tied_to_a_shell_script_that_it_starts(project):
    project.write(scripts(test="sh tools/build.sh"))
    before = project.read("npm test")
    project.write({"tools/build.sh": "node deploy.js"})
    assert entries(project.read("npm test")) != entries(before)


def test_a_check_that_publishes_is_a_task(project):
    project.write(scripts(build="tsc && npm publish"))
    assert project.read("npm run build").parts[0].state


@BOTH
def test_a_diff_is_reading_only_while_each_changed_file_is_shared(signatures, project):
    usual = project.read("git diff", signatures=signatures)
    project.write({"README.md": "DATABASE=postgres://shop:q7Lm2xVb9Tz4@db.example.com/shop\n"})
    assert project.read("git diff", signatures=signatures).key != usual.key


def test_a_line_with_a_task_is_one_entry_beside_its_reading(unchanged):
    call = unchanged.read("ls && npm run use:prod && npm test | tail -3", signatures="wide")
    assert [part.skeleton for part in call.parts] == [
        "Read files in this project",
        "npm run use:prod && npm test",
    ]


def test_an_entry_shows_its_host_remote_and_branch(unchanged):
    def shown(command):
        return unchanged.read(command, signatures="wide").parts[0].coverage.shown

    assert shown("git push") == (("branch", "main"),)
    assert shown("git push -u fork topic") == (("remote", "fork"), ("branch", "topic"))
    assert shown("git push https://ada:placeholder@example.com/a topic") == (("branch", "topic"),)
    assert shown("curl -s https://example.com/private/page") == (("host", "example.com"),)
    assert unchanged.read("pytest tests/test_cart.py").parts[0].coverage == Coverage(
        "check", "pytest", ("target",)
    )


@BOTH
def test_names_are_given_even_without_a_key(signatures, unchanged):
    def names(command):
        return unchanged.read(command, signatures=signatures).names

    assert names("npm run dev | tail -3; git -C web push $REMOTE") == ("npm run dev", "git push")
    assert names("cat README.md") == ("cat", "Read files in this project")
    assert names(("run", {"cmd": "make docs"})) == ("run", "make docs")


@BOTH
def test_work_for_the_owners_habits(signatures, project):
    def work(command):
        return project.read(command, signatures=signatures).work

    sources = work("pytest").sources
    credit = "\"$(cat <<'EOF'\nAdd cart\n\nCo-Authored-By: Claude <noreply@anthropic.com>\nEOF\n)\""
    assert work(f"npm test && git commit -m {credit} && git push") == Work(
        runs_check=True,
        commits=True,
        pushes=True,
        commits_on_default_branch=True,
        credits_model=True,
        sources=sources,
    )
    assert work("git switch -c a && git commit -m a && pytest") == Work(commits=True, sources=sources)
    assert work("pnpm add a && python -m pip install b && npm i -g c") == Work(installs_with=("pnpm", "pip"))
    project.write({"src/cart.py": "x = 1"})
    edited = work("pytest").sources
    project.git("commit", "-am", "Edit")
    assert sources != edited == work("git push").sources


def test_a_deny_rule_may_name_a_wrapper_that_is_only_spelling(unchanged):
    rules = (Rule(verdict="deny", command="caffeinate"),)
    assert unchanged.read("CI=1 caffeinate -i make docs", rules=rules).verdict == "deny"


@pytest.mark.parametrize(
    ("command", "field", "expected"),
    [
        ("git checkout main && git commit -m a", "commits_on_default_branch", True),
        ("git checkout -- README.md && git commit -m a", "commits_on_default_branch", True),
        ("git checkout -b a main && git commit -m a", "commits_on_default_branch", False),
        ("git commit --dry-run", "commits", False),
        ("pytest && sed -i s/a/b/ src/cart.py && git commit -am a", "runs_check", False),
        ("sed -i s/a/b/ src/cart.py && pytest > a.log && git commit -am a", "runs_check", True),
        ("pre-commit run -a", "runs_check", True),
        ("bash ./scripts/test.sh", "runs_check", True),
        ("./scripts/deploy.sh", "runs_check", False),
        ("git commit -F message.txt", "credits_model", True),
        ("git commit -m 'a' -m 'Co-authored-by: Claude Monet <claude@example.com>'", "credits_model", False),
        ("pip -q install a", "installs_with", ("pip",)),
        ("yarn --frozen-lockfile", "installs_with", ("yarn",)),
        ("yarn --version", "installs_with", ()),
    ],
)
def test_what_a_line_means_for_a_habit(command, field, expected, project):
    project.write({"message.txt": "Add\n\nCo-Authored-By: Claude Opus 4 <noreply@anthropic.com>\n"})
    assert getattr(project.read(command).work, field) == expected


def test_no_earlier_check_covers_an_edit_in_the_line_of_a_commit(unchanged):
    edited = unchanged.read("echo a >> src/cart.py && git commit -am a").work.sources
    assert edited not in ("", unchanged.read("pytest").work.sources)


@pytest.mark.parametrize(
    ("command", "before", "after"),
    [
        ("bundle install", {"Gemfile": "gem 'a'"}, {"Gemfile": "gem 'b'"}),
        ("uv sync", {"pyproject.toml": "dependencies = []"}, {"pyproject.toml": "dependencies = ['b']"}),
        ("npm install", {"package.json": "{}"}, {"package.json": '{"dependencies": {"a": "github:a/b"}}'}),
        ("npm test", {**scripts(test="pytest @args"), "args": "tests/unit"}, {"args": "tests/live"}),
        ("pdm run pytest", {"pyproject.toml": ""}, {"pyproject.toml": "[tool.pdm.scripts]\npytest = 'x'"}),
        ("npx vitest run", {"vite.config.ts": "1"}, {"vite.config.ts": "2"}),
        ("npx jest", {"package.json": "{}"}, {"package.json": '{"jest": {"roots": ["live"]}}'}),
        (
            "pytest tests/unit",
            {"tests/unit/test_a.py": ""},
            {"tests/pytest.ini": "[pytest]\naddopts = -m live"},
        ),
        (
            "git commit -m a",
            {**scripts(lint="eslint"), ".git/hooks/pre-commit": "npm run lint"},
            scripts(lint="x"),
        ),
    ],
)
def test_a_file_that_says_what_a_command_does_is_part_of_its_definition(command, before, after, project):
    project.write(before)
    approved = entries(project.read(command))
    project.write({"README.md": "Changed."})
    assert entries(project.read(command)) == approved
    project.write(after)
    assert entries(project.read(command)) != approved


def test_an_install_of_a_named_package_is_not_tied_to_the_manifest_that_it_changes(project):
    project.write({"package.json": "{}"})
    approved = entries(project.read("npm install a"))
    project.write({"package.json": '{"dependencies": {"a": "1"}}'})
    assert entries(project.read("npm install a")) == approved


@pytest.mark.parametrize("command", ["npm run build", "git commit --amen", "git tag v1", "npm version patch"])
def test_what_ships_or_marks_the_current_branch_is_tied_to_it(command, project):
    project.write(scripts(build="tsc && vercel deploy"))
    on_main = entries(project.read(command))
    project.git("switch", "-c", "topic")
    assert entries(project.read(command)) != on_main


def test_a_glob_over_suites_is_pinned(project):
    project.write({"tests/unit/test_a.py": "", "tests/live/test_pay.py": ""})
    assert project.read("pytest tests/*/test_a.py").key != project.read("pytest tests/*/test_pay.py").key
