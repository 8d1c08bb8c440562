"""A learned call asks again once something that its words do not show has changed what it would do."""

import json

import pytest

from habitus_codecs.calls.programs import RECORDS

COMMITS_PRIVATE = "would commit a secret or an ignored file that is staged"
TOKEN = "ghp_" + "a1B2" * 9


def entries(project, command):
    call = project.read(command, signatures="wide")
    assert call.never is None
    return {(part.key, part.runs, part.state) for part in call.parts}


def scripts(**table):
    return json.dumps({"scripts": table})


@pytest.mark.parametrize("signatures", ["narrow", "wide"])
@pytest.mark.parametrize(
    ("name", "text"),
    [(".env", "A=1"), ("deploy/id_rsa", ""), ("notes/plan.md", ""), ("src/cart.py", f"KEY = '{TOKEN}'")],
)
def test_a_commit_asks_while_something_private_is_staged(name, text, signatures, project):
    project.write({".gitignore": ".env\nnotes/\n", name: text})
    project.git("add", "-f", name)
    (project.root / name).unlink()
    assert project.read("git commit -m a", signatures=signatures).never == COMMITS_PRIVATE
    project.git("reset")
    assert project.read("git commit -m a", signatures=signatures).never is None


@pytest.mark.parametrize(
    "command",
    [
        *("git commit --amend --no-edit", "git -C web commit -m a", "git commit -F message.txt"),
        *("git rebase --continue", "git merge --cont", "npm test && git commit -m a", "npm run save"),
        "npm version patch --force",
    ],
)
def test_every_way_to_commit_the_index_asks(command, project):
    project.write({"package.json": scripts(save="git commit -m a"), ".env": ""})
    assert project.read(command).never is None
    project.git("add", ".env")
    assert project.read(command).never == COMMITS_PRIVATE


def test_ordinary_staged_work_is_the_same_commit(project):
    project.write({"dist/app.js": "1"})
    project.git("add", ".")
    project.git("commit", "-m", "Track a build")
    approved = entries(project, "git commit -m a")
    project.write({".gitignore": "dist/\n", "dist/app.js": "2", "logo.png": "", ".env.example": "A="})
    project.git("add", ".")
    project.git("rm", "README.md")
    assert entries(project, "git commit -m a") == approved


@pytest.mark.parametrize("command", ["git commit -m a src/cart.py", "git add src/cart.py && git commit -m a"])
def test_a_line_that_stages_a_secret_and_commits_it_is_never_learned(command, project):
    assert project.read(command, signatures="wide").never is None
    project.write({"src/cart.py": f"KEY = '{TOKEN}'"})
    assert "would stage a private file" in project.read(command, signatures="wide").never


KEY_BLOCK = "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXk\n"


@pytest.mark.parametrize(
    ("old", "new", "never"),
    [
        (f"A = '{TOKEN}'\n", f"A = '{TOKEN}'\nb = 2\n", None),
        (f"A = '{TOKEN}'\n", f"A = '{TOKEN}'\nB = '{TOKEN}b'\n", COMMITS_PRIVATE),
        (f"{KEY_BLOCK}one", f"{KEY_BLOCK}two", COMMITS_PRIVATE),
    ],
)
def test_only_a_secret_that_is_new_stops_a_commit(old, new, never, project):
    project.write({"tests/test_cart.py": old})
    project.git("commit", "-am", "Add a made-up secret")
    project.write({"tests/test_cart.py": new})
    project.git("add", ".")
    assert project.read("git commit -m a").never == never


def test_moving_a_committed_file_is_the_same_commit(project):
    project.write({"big.txt": "a" * (5 << 20), "src/cart.py": TOKEN})
    project.git("add", ".")
    project.git("commit", "-m", "Add them")
    approved = entries(project, "git commit -m a")
    project.git("mv", "big.txt", "src/cart.py", "web")
    assert entries(project, "git commit -m a") == approved


def test_a_check_that_commits_is_tied_to_what_it_would_commit(project):
    project.write({"package.json": scripts(format="prettier -w . && git commit -am a")})
    approved = entries(project, "npm run format")
    project.write({"src/cart.py": TOKEN})
    assert entries(project, "npm run format") != approved


def test_a_commit_asks_if_a_staged_file_is_too_large_to_look_through(project):
    project.write({"big.txt": "a" * (5 << 20)})
    project.git("add", ".")
    assert "too large" in project.read("git commit -m a").never


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("git add -f dist", "git commit -m a"),
        ("git stash", "git stash pop"),
        ("git stash -u", "git stash apply"),
    ],
)
def test_a_line_that_first_stages_or_stashes_is_another_action(earlier, later, project):
    assert entries(project, f"{earlier} && {later}").isdisjoint(entries(project, later))


@pytest.mark.parametrize(
    "command",
    [
        "git stash pop",
        "git stash apply --index",
        "git stash pop 0",
        "git stash branch a",
        "git merge stash",
        "npm run back",
    ],
)
def test_applying_a_stash_is_tied_to_that_stash(command, project):
    def stash(text):
        project.write({"README.md": text})
        project.git("stash")

    project.write({"package.json": scripts(back="git stash pop")})
    project.git("commit", "-am", "Add a script")
    stash("one")
    approved, saving = entries(project, command), entries(project, "git stash")
    stash("two")
    assert entries(project, command) != approved
    assert entries(project, "git stash") == saving
    project.git("stash", "drop")
    assert entries(project, command) == approved


WEB = {"web/package.json": scripts(test="vitest run")}


@pytest.mark.parametrize(
    ("command", "files", "changed"),
    [
        ("ruff check .", {}, "ruff.toml"),
        ("uv run ruff check src", {}, "src/.ruff.toml"),
        ("ruff check", {"ruff.toml": "extend = 'tools/base.toml'"}, "tools/base.toml"),
        ("make lint", {"Makefile": "lint:\n\truff check\n"}, "ruff.toml"),
        ("mypy src", {}, "mypy.ini"),
        ("go test ./...", {}, "go.work"),
        ("golangci-lint run", {}, ".golangci.yml"),
        ("rubocop", {".rubocop.yml": "inherit_from:\n  - tools/a.yml\n"}, "tools/a.yml"),
        ("cargo fmt --check", {}, "rustfmt.toml"),
        ("npx eslint .", {}, "eslint.config.js"),
        ("npx tsc -p web/tsconfig.app.json", {}, "web/tsconfig.app.json"),
        ("npx tsc -b", {"tsconfig.json": '{"references": [{"path": "./web"}]}'}, "web/tsconfig.json"),
        ("npx vitest run", {"vitest.config.ts": "import a from './tools/shared'"}, "tools/shared.ts"),
        ("npx vitest run", {"vitest.config.ts": "{projects: ['*']}"}, "web/vitest.config.ts"),
        ("pnpm --filter web test", WEB, "web/vitest.config.ts"),
        ("pnpm -r test", WEB, "web/vite.config.ts"),
        ("npm -w web test", WEB, "web/vitest.config.ts"),
        ("turbo run test", WEB, "web/vitest.config.ts"),
        ("pnpm --filter web vitest run", WEB, "web/vitest.config.ts"),
        ("pnpm --filter web test", {"web/package.json": scripts(test="sh ./a.sh")}, "web/a.sh"),
        ("npm run build", {"package.json": scripts(build="vite build")}, "vite.config.ts"),
        ("make test", {"Makefile": "test:\n\tnpx nyc ava\n"}, ".nycrc.json"),
        ("npm test", {}, ".npmrc"),
        ("yarn test", {}, ".yarnrc.yml"),
        ("uv run pytest", {}, "uv.toml"),
        ("npm test", {"vite.config.ts": "entry: path.resolve('web/index.js')"}, "vitest.config.ts"),
        ("npx biome check .", {"biome.json": '{"includes": ["web/index.js"]}'}, "biome.jsonc"),
        ("yarn jest", {}, "jest.config.js"),
        ("npm test", {"package.json": scripts(test="cd web && vitest")}, "web/vitest.config.ts"),
        ("npm test", {"package.json": scripts(test="vitest --config=tools/a.ts")}, "tools/a.ts"),
        ("git commit -m a", {".git/hooks/pre-commit": "npx lint-staged"}, ".lintstagedrc"),
    ],
)
def test_a_check_is_tied_to_its_settings_and_not_to_the_source(command, files, changed, project):
    project.write({**files, changed: "one"})
    approved = entries(project, command)
    project.write({"src/cart.py": "x = 2", "web/index.js": "2"})
    assert entries(project, command) == approved
    project.write({changed: "two"})
    assert entries(project, command) != approved


@pytest.mark.parametrize(
    "settings",
    [
        "[tool.ruff]\nfix = true",
        "[ tool.ruff ]\r\nfix = true",
        "[tool]\nruff.fix = true",
        "tool.ruff.fix = true",
    ],
)
def test_in_a_shared_file_only_a_checks_own_settings_count(settings, project):
    approved = entries(project, "ruff check")
    project.write({"pyproject.toml": "[tool.poetry.dependencies]\nruff = '1'\n[tool.mypy]\nstrict = true"})
    assert entries(project, "ruff check") == approved
    project.write({"pyproject.toml": settings})
    assert entries(project, "ruff check") != approved


def test_every_check_that_has_settings_files_lists_them():
    checks = [each for each in RECORDS if "check" in (each.sort, *(verb.sort for verb in each.verbs))]
    without = {each.names.split()[0] for each in checks if not (each.settings or each.tasks)}
    assert without == {"unittest", "pyflakes", "py_compile", "gofmt", "cc", "rails"}


def test_a_checks_target_varies_within_one_top_folder_and_one_suite(project):
    project.write({"src/cart/test_a.py": "", "tests/unit/test_a.py": ""})
    assert entries(project, "pytest src/cart") == entries(project, "pytest src")
    assert entries(project, "pytest src/cart") != entries(project, "pytest .")
    assert entries(project, "pytest tests/unit") != entries(project, "pytest tests")


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        *(
            (name, True)
            for name in ("dist/app.js", "build/lib/a/b.so", ".next/server/page.js", ".cache/a.pkl")
        ),
        *((name, True) for name in ("data/customers.csv", "data/a.jsonl", "target/debug/app", "rows.csv")),
        *((name, True) for name in ("dist/log/index.js", "dist/test-results/a/b.js", "dist/vendor/a.js")),
        *(("data/results.json", True), ("data/results.xml", False)),
        *((name, False) for name in ("build/test-results/a.xml", "build/coverage/src/a.js.html")),
        *((name, False) for name in ("logs/a.txt", "data/run.log", "coverage/index.html", "data/dev.db")),
        *((name, False) for name in ("target/debug/deps/a.rlib", ".next/cache/a", "dist/__pycache__/a.pyc")),
    ],
)
def test_a_task_is_tied_to_the_ignored_files_that_it_may_run_or_load(name, counts, project):
    ignored = "dist build .next .cache data target rows.csv logs coverage"
    project.write({".gitignore": ignored.replace(" ", "\n"), name: "a" * 2000})
    approved, check = entries(project, "./tools/build.sh"), entries(project, "pytest")
    project.write({name: "b" * 2000})
    assert (entries(project, "./tools/build.sh") != approved) == counts
    assert entries(project, "pytest") == check
    project.write({name: "a" * 2000})
    assert entries(project, "./tools/build.sh") == approved


@pytest.mark.parametrize(("redirect", "counts"), [(">", False), (">>", True), ("<", True)])
def test_a_task_is_not_tied_to_the_file_that_its_redirect_empties(redirect, counts, project):
    project.write({".gitignore": "out", "out/rows.csv": "1"})
    approved = entries(project, f"./tools/build.sh {redirect} out/rows.csv")
    project.write({"out/rows.csv": "2"})
    assert (entries(project, f"./tools/build.sh {redirect} out/rows.csv") != approved) == counts


def test_a_task_asks_if_an_ignored_folder_is_too_large_to_check(project, monkeypatch):
    monkeypatch.setattr("habitus_codecs.calls.disk.state.MAX_WALKED", 3)
    project.write({".gitignore": "data", **{f"data/{number}.csv": "" for number in range(4)}})
    assert "too large" in project.read("./tools/build.sh").never


def test_a_check_over_hundreds_of_packages_is_still_learned(project):
    settings = "import a from 'vitest/config'; import b from '../../vitest.config'"
    project.write({"vitest.config.ts": "{projects: ['packages/*']}"})
    for number in range(200):
        package = {"package.json": scripts(test="tsc && vitest run src"), "vitest.config.ts": settings}
        project.write({f"packages/{number}/{name}": text for name, text in package.items()})
    approved = entries(project, "pnpm -r test")
    project.write({"packages/150/vitest.config.ts": "2"})
    assert entries(project, "pnpm -r test") != approved


def test_a_script_that_starts_itself_is_read_to_an_end(project):
    project.write({"package.json": scripts(test="tools/pytest"), "tools/pytest": "#!/bin/sh\ntools/pytest"})
    assert project.read("npm test").never is None
