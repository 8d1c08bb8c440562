"""The tools that need no declaring, the editing entry, and sites."""

import os

import pytest

from habitus_codecs.config import Rule


@pytest.fixture(scope="module")
def filled(unchanged):
    unchanged.write(
        {"ops/deep/id_rsa": "", "notes/token.txt": "", "bin/run.py": "#!/bin/sh", "docs/rules.md": ""}
    )
    root = unchanged.root
    (root / "bin/run.py").chmod(0o755)
    for name, target in {"out": "../other", "src/m.py": "../Makefile", "CLAUDE.md": "docs/rules.md"}.items():
        (root / name).symlink_to(target)
    unchanged.write({"AGENTS.md": "See @docs/imported.md.", ".claude/a": ""})
    unchanged.write({"docs/imported.md": "@twice.md", "shop/__init__.py": ""})
    (root / ".claude/commands").symlink_to("../prompts")
    (root / "web/CLAUDE.md").symlink_to("../docs/nested.md")
    os.link(root / "package.json", root / "web/twin.js")
    return unchanged


def read(project, tool, args, **settings):
    return project.read((tool, args), **{"signatures": "wide", "editing": True, **settings})


def patch(*lines):
    return "\n".join(("*** Begin Patch", *lines, "*** End Patch"))


@pytest.mark.parametrize(
    ("tool", "args", "kind"),
    [
        ("Read", {"file_path": "src/cart.py", "offset": 5, "limit": None}, "reading"),
        ("read", {"filePath": "app/[slug]/page.tsx"}, "reading"),
        ("Grep", {"pattern": "process.env|a.*", "path": "tests", "-n": True}, "reading"),
        ("Grep", {"pattern": "a", "glob": "*.{py,md}"}, "reading"),
        ("grep_search", {"pattern": "a", "path": "/tests", "include": None}, "reading"),
        ("Glob", {"pattern": "src/**/*"}, "reading"),
        ("glob_search", {"pattern": "*.py", "path": "/"}, "reading"),
        ("ls", {}, "reading"),
        ("str_replace_based_edit_tool", {"command": "view", "path": "README.md"}, "reading"),
        ("exec_command", {"cmd": "ls", "workdir": "web", "tty": False, "shell": None}, "reading"),
        ("shell", {"command": ["bash", "-lc", "cat README.md"]}, "reading"),
        ("Read", {"file_path": "out/notes.txt"}, None),
        ("Read", {"file_path": "notes/token.txt"}, None),
        ("read", {"path": "@../other/notes.txt"}, None),
        ("Read", {"file_path": "README.md", "host": "prod"}, None),
        ("Read", {"file_path": "README.md", "path": "../a"}, None),
        ("mcp__box__read_file", {"path": "README.md"}, None),
        ("Grep", {"pattern": "a", "path": "ops"}, None),
        ("Grep", {"pattern": "a", "path": "notes"}, None),
        ("Grep", {"pattern": "a", "path": "ops", "glob": "*.py,id_*"}, None),
        ("Grep", {"pattern": "a", "path": "ops", "glob": "*.{py,md},[^/]*_rsa"}, None),
        ("grep_search", {"pattern": "a", "path": "/srv"}, None),
        *(
            ("Glob", {"pattern": glob}, None)
            for glob in ("../*", "/srv/*", "out/*", "*/*", "{..,a}/*", "*/../../*", "**/.env*")
        ),
        ("bash", {"command": "ls", "host": "prod"}, None),
        ("bash", {"command": "ls", "dangerouslyDisableSandbox": True}, None),
        ("bash", {"command": "cat ../README.md", "workdir": "web"}, None),
        ("Edit", {"file_path": "src/cart.py", "old_string": "a.env", "new_string": "b" * 500_000}, "editing"),
        ("edit", {"path": "src/cart.py", "edits": [{"oldText": "a", "newText": "b"}]}, "editing"),
        ("str_replace_editor", {"command": "create", "path": "a.py", "file_text": ""}, "editing"),
        (
            "apply_patch",
            {"command": patch("*** Add File: a.py", "+a", "*** Update File: b.md", " sudo a")},
            "editing",
        ),
        ("apply_patch", {"patchText": patch("*** Add File: a.py").replace("\n", "\r\n")}, "editing"),
        ("Edit", {"file_path": "src/cart.py", "mode": "755"}, None),
        ("MultiEdit", {"file_path": "a.py", "edits": [{"file_path": "Makefile"}]}, None),
        ("apply_patch", {"input": patch("*** Add File: a.py", "*** Update File: Makefile")}, None),
        ("apply_patch", {"input": patch("*** Add File: a.py", "  *** Delete File: b.py")}, None),
        ("apply_patch", {"input": patch("*** Update File: a.py", "*** Move to: b.py")}, None),
        ("apply_patch", {"input": patch("*** Add File: a.py", "+a\r*** Add File: Makefile")}, None),
        ("apply_patch", {"input": patch()}, None),
    ],
    ids=lambda value: str(value)[:60],
)
def test_a_tool_is_known_by_name_and_shape(tool, args, kind, filled):
    call = read(filled, tool, args)
    assert (call.kind if call.kind in ("reading", "editing") and not call.never else None) == kind


SOURCE = (
    "src/new.py cmd/a/main.go src/lib.rs web/a.tsx README.md src/locales/de.json shop/tasks.py src/token.ts"
)
OTHERS = """package.json web/package.json Makefile a.mk justfile Taskfile.yml mise.toml pyproject.toml
    setup.py tests/conftest.py tasks.py Cargo.toml build.rs go.mod vite.config.ts tests/tsconfig.json
    jest.setup.js CMakeLists.txt requirements-dev.txt Dockerfile tests/compose.yaml tools/build.sh
    tools/a.ps1 bin/run bin/run.py .plans/a.md .gitignore AGENTS.md AGENTS.override.md skills/a/SKILL.md
    docs/rules.md node_modules/a/index.js a/HEAD a/config out/a.py ../other/a.py src/m.py web/twin.js src
    src/secrets.json notes/token.txt Setup.PY project/Build.scala xmake.lua a/Package@swift-5.swift
    tests/phpunit.xml jest.preset.js src/serverless.yml prompts/a.md docs/imported.md docs/nested.md
    docs/twice.md tests/jest-e2e.json gulpfile.js/index.js web/tasks.py config/webpack/a.js cucumber.js
    any-tool.mjs web/rules.md Rakefile.rb web/Rakefile.rb mage.go tools/mage_docs.go lib/tasks/a.rb invoke.py
    anyfile.py docs/a.instructions.md CODEX.md hooks/pre-push.py data/poe_tasks.yaml"""


def test_editing_covers_source_and_nothing_else(filled):
    paths = f"{SOURCE} {OTHERS}".split()
    kinds = {path: read(filled, "Write", {"file_path": path, "content": ""}).kind for path in paths}
    assert [path for path in paths if kinds[path] == "editing"] == SOURCE.split()


@pytest.mark.parametrize(
    ("files", "path"),
    [
        ({"apps/web/ui/CLAUDE.md": "See @../../../docs/a.md."}, "docs/a.md"),
        ({"apps/web/AGENTS.md": "@a.md", "apps/web/a.md": "(@../../docs/a.md#top)"}, "docs/a.md"),
        ({"CLAUDE.md": r"@docs/house\ style.md applies"}, "docs/house style.md"),
        ({"CLAUDE.md": '@"docs/house style.md"'}, "docs/house style.md"),
        ({"CLAUDE.md": "@docs/c++(1).md"}, "docs/c++(1).md"),
        ({"CLAUDE.md": "@RULES", "RULES": "@docs/A.md"}, "docs/a.md"),
        ({".claude/CLAUDE.md": "@../docs/a.md"}, "docs/a.md"),
        ({"web/.claude/rules/ui/a.md": "@../../../../docs/a.md"}, "docs/a.md"),
        ({".cursor/rules/a.mdc": "@docs/a.md"}, "docs/a.md"),
        ({"../CLAUDE.md": "@ws/docs/a.md"}, "docs/a.md"),
        ({"opencode.json": '{"instructions": ["docs/*.md"]}', "docs/a.md": ""}, "docs/a.md"),
        ({"CLAUDE.md": "@src/cart.py"}, "src/cart.py"),
        ({"any.go": "//go:build mage"}, "any.go"),
    ],
)
def test_what_instructions_import_or_a_runner_loads_is_not_source(files, path, project):
    def kind(path):
        return read(project, "Write", {"file_path": path, "content": ""}).kind

    assert kind(path) == "editing"
    project.write(files)
    assert [kind(each) for each in (path, "README.md", "src/tax.py")] == ["tool", "editing", "editing"]


def test_what_git_ignores_is_neither_read_nor_edited_and_nor_is_a_skill_edited(project):
    project.write(
        {".gitignore": "local.py\n", "src/local.py": "", "ship/SKILL.md": "", "ship/lib/run.py": ""}
    )
    paths = ("src/cart.py", "src/local.py", "ship/lib/run.py")
    kinds = [[read(project, tool, {"file_path": path}).kind for path in paths] for tool in ("Read", "Write")]
    assert kinds == [["reading", "tool", "reading"], ["editing", "tool", "tool"]]
    assert read(project, "Grep", {"pattern": "a", "path": "src"}).kind == "reading"
    assert read(project, "search_files", {"pattern": "a", "path": "src"}).kind == "tool"


def test_a_new_magefile_is_not_source(filled):
    assert read(filled, "Write", {"file_path": "a.go", "content": "// +build mage\n"}).kind == "tool"


def test_a_document_is_not_source_where_the_instructions_cannot_all_be_found(project, monkeypatch):
    monkeypatch.setattr("habitus_codecs.calls.disk.steering.MAX_WALKED", 5)
    kinds = [read(project, "Write", {"file_path": path}).kind for path in ("README.md", "src/tax.py")]
    assert kinds == ["tool", "editing"]


def test_an_edit_outside_the_entry_is_pinned_to_its_text(filled):
    def key(path, text, **settings):
        return read(filled, "Write", {"file_path": path, "content": text}, **settings).key

    assert key("Makefile", "a") != key("Makefile", "b")
    assert key("a.py", "a", editing=False) != key("a.py", "b", editing=False)
    assert key("a.py", "a", signatures="narrow") == key("b.py", "b")


def test_a_search_that_is_not_reading_is_learned_for_its_folder(filled):
    def key(pattern, path, **more):
        return read(filled, "Grep", {"pattern": pattern, "path": path, **more}).key

    assert key("a", "notes", output_mode="count") != key("a", "notes", output_mode="content")
    assert key("a", "notes") == key("b", "notes")
    assert key("a", "../other") != key("b", "../other")
    assert key("a", "notes/token.txt") not in (key("a", "notes"), key("b", "notes/token.txt"))


def test_typing_into_a_running_program_is_never_learned(filled):
    assert read(filled, "write_stdin", {"session_id": 1, "chars": "y\n"}).never
    assert read(filled, "write_stdin", {"session_id": 1, "chars": ""}).never is None


def test_a_fetch_without_a_site_is_pinned_whole(filled):
    assert len({read(filled, "web_fetch", {"prompt": f"Read https://{host}"}).key for host in "ab"}) == 2
    url = {"url": "https://example.com"}
    assert (
        read(filled, "web_fetch", url | {"prompt": "and https://b"}).key != read(filled, "web_fetch", url).key
    )
    assert read(filled, "web_fetch", url).key == read(filled, "WebFetch", url).key


def test_rules_and_declarations_still_apply(filled):
    edit = {"file_path": "src/cart.py", "content": ""}
    assert read(filled, "Write", edit, rules=(Rule(verdict="deny", path="src/*"),)).verdict == "deny"
    assert read(filled, "Write", edit, tools={"Write": {"content": "any"}}).kind == "tool"
    rules = (Rule(verdict="deny", tool="bash", command="make"),)
    assert read(filled, "exec_command", {"cmd": "make"}, rules=rules).verdict == "deny"


def test_a_shell_call_is_the_same_under_each_usual_name(filled):
    line = "bash tools/build.sh"
    calls = [
        ("Bash", {"command": line, "description": "a", "run_in_background": False}),
        ("exec_command", {"cmd": line, "yield_time_ms": 5, "login": True}),
        ("shell", {"command": line, "restart": None}),
        ("shell", {"command": line.split()}),
    ]
    assert {(call.key, call.never) for call in (read(filled, *each) for each in calls)} == {
        (read(filled, *calls[0]).key, None)
    }
    remote = read(filled, "box", {"command": "ls"}, shell_tools={"box": "bash"})
    assert (remote.kind, remote.never) == ("shell-bash", None)


@pytest.mark.parametrize("settings", [{}, {"signatures": "narrow", "tools": {"WebFetch": {"url": "site"}}}])
@pytest.mark.parametrize(
    ("url", "same"),
    [
        *((url, True) for url in ("https://example.com", "HTTPS://Example.com:443/b#e")),
        *((url, False) for url in ("http://example.com/a", "https://example.com:8443/a", "example.com/a")),
        *((f"https://example.com{rest}", False) for rest in (".net/", "@example.net/", "\\@example.net/")),
        *(
            (f"https://example.com/{rest}", False)
            for rest in ("a b", "a\n", "?c=d", "#token=placeholder", "a" * 3000)
        ),
        ("https://a.example.com/a", False),
        (["https://example.com/a"], False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_fetch_is_learned_for_its_site(url, same, settings, filled):
    first, then = (
        read(filled, "WebFetch", {"url": each}, **settings) for each in ("https://example.com/a", url)
    )
    assert (first.never, first.parts[0].coverage.shown) == (None, (("host", "example.com"),))
    assert (then.key == first.key and not then.never) == same
