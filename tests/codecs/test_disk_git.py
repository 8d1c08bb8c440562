"""git's files are read as git reads them. Real git and ripgrep are the judges, on generated trees."""

import os
import random
import shutil
import subprocess

import pytest

from habitus_codecs.calls.disk import Disk, Protected, Reach
from habitus_codecs.calls.disk.git import config
from habitus_codecs.calls.disk.git.repository import Repository
from habitus_codecs.calls.disk.project import Project
from habitus_codecs.calls.disk.search import Search
from tests.codecs.trees import git, home, project, write

__all__ = ["home", "project"]  # the fixtures

NAMES = [
    "a",
    "b",
    "ab",
    "A",
    "a.c",
    "b.c",
    "a.b.c",
    ".a",
    "é",
    "a b",
    "a ",
    "[a]",
    "#a",
    "!a",
    "1",
    "-",
    "{a}",
]
# `a**` is left out: in a path, older versions of git let it cross folders, against their own manual.
PIECES = [
    *NAMES[:9],
    *["*", "*", "**", "***", "?", "??", "*.c", "a*", "*b*", "**c", "*.[bc]", "*.C"],
    *[
        "[ab]",
        "[!a]",
        "[^a]*",
        "[a-c]",
        "[c-a]",
        "[]a]",
        "[a-]",
        "[[:digit:]]",
        "[[:upper:]x]",
        "[[:no:]]",
        "[a",
    ],
    *["\\[a]", "\\#a", "\\!a", "a\\ ", "a ", " a", "a\\", "\\a", "{a,b}", "a[/]b", "#a", ""],
]


def generate(top, chance, ignore_files=(".gitignore",)):
    files, folders = [], [top]
    for _ in range(60):
        path = chance.choice(folders) / chance.choice(NAMES)
        if not path.exists():
            if chance.random() < 0.35:
                path.mkdir()
                folders.append(path)
            else:
                path.write_text("x\n")
                files.append(path)
    targets = [top / ".gitignore", top / ".git/info/exclude"]
    targets += (chance.choice(folders) / chance.choice(ignore_files) for _ in range(3))
    for target in targets:
        lines = [
            chance.choice(["", "", "!"])
            + chance.choice(["", "", "/"])
            + "/".join(chance.choices(PIECES, k=chance.choice([1, 1, 2, 3])))
            + chance.choice(["", "", "/"])
            for _ in range(chance.randint(1, 8))
        ]
        text = chance.choice(["", "", "\ufeff"]) + chance.choice(["\n", "\r\n"]).join(lines)
        target.write_bytes(text.encode())
    return files, folders


def look(top):
    return Project(Disk(str(top), Protected(())))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 40))))
def test_what_git_tracks_or_would_add_is_what_is_not_ignored(project, seed):
    chance = random.Random(seed)
    files, _ = generate(project, chance)
    git(project, "--literal-pathspecs", "add", "-f", "--", *map(str, chance.sample(files, 3)))
    git(project, "update-index", f"--index-version={chance.choice([2, 3, 4])}")
    listed = git(project, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    seen = look(project)
    assert {path for path in files if not seen.ignores(str(path))} == {project / each for each in listed} & {
        *files
    }


@pytest.mark.skipif(not shutil.which("rg"), reason="ripgrep is not installed")
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 40))))
def test_a_search_is_taken_to_open_at_least_what_ripgrep_opens(project, seed):
    chance = random.Random(seed)
    _, folders = generate(project, chance, (".gitignore", ".gitignore", ".ignore", ".rgignore"))
    for start in (project, chance.choice(folders)):
        hidden = chance.random() < 0.5
        flags = ["--hidden", "--glob=!.git"] if hidden else []
        name = "./-" if start == project / "-" else os.path.relpath(start, project)
        words = ["rg", "--no-config", "--files", "-0", *flags, "--", name]
        listed = subprocess.run(words, cwd=project, capture_output=True, text=True, check=False).stdout
        opened = set(Search(Reach(hidden=hidden, ignores="all"), look(project)).opened(str(start)))
        found = {".git" if ".git/" in name else name for name in listed.split("\0") if name}
        assert {str(project / name) for name in found} <= opened


def test_an_exception_below_a_starred_folder_is_not_ignored(project):
    write(project, {".gitignore": "certs/*\n!certs/prod.pem\n", "certs/prod.pem": "", "certs/dev.pem": ""})
    assert [look(project).ignores(f"{project}/certs/{name}.pem") for name in ("prod", "dev")] == [False, True]


def test_the_owners_ignore_file_and_letter_case_count(project, home):
    write(home, {".config/git/ignore": "notes.md\n"})
    assert look(project).ignores(f"{project}/notes.md")
    assert not look(project).ignores(f"{project}/NOTES.md")
    git(project, "config", "core.ignoreCase", "true")
    assert look(project).ignores(f"{project}/NOTES.md")


def test_a_rule_with_many_stars_does_not_blow_up(project):
    write(project, {".gitignore": "*a" * 40 + "*b\n" + "**/a/" * 30 + "b\n"})
    assert not look(project).ignores(f"{project}/{'a/' * 60}{'a' * 200}")


@pytest.mark.parametrize("form", ["sha1", "sha256"])
@pytest.mark.parametrize("packing", [None, "true", "false"])
def test_objects_are_read_loose_and_packed(home, tmp_path, form, packing):
    top = tmp_path / "objects"
    git(tmp_path, "init", "-q", f"--object-format={form}", str(top))
    lines = [f"line {number}\n" for number in range(9000)]
    for round in range(4):
        lines[round * 2000] = "changed\n"
        write(top, {"a/b/long.txt": "".join(lines), f"é {round}": ""})
        git(top, "add", "-A")
        git(top, "commit", "-qm", "x")
    if packing:
        git(top, "-c", f"repack.useDeltaBaseOffset={packing}", "gc", "-q", "--aggressive")
    repository = Repository.at(str(top), Disk(str(top), Protected(())))
    committed = repository.objects.files_of(repository.head())
    assert committed == {name: file.id for name, file in repository.index.files.items()}
    assert len(committed) == 5
    for back in range(4):
        id = git(top, "rev-parse", f"HEAD~{back}:a/b/long.txt").strip()
        assert repository.objects.content(bytes.fromhex(id)).decode() == git(top, "cat-file", "blob", id)


def test_a_config_is_parsed_as_git_parses_it(project):
    text = (
        '\ufeff# c\r\n[Core] FsMonitor = "a;b" c # d\r\n\tbare\n[diff "p d.f"]\ntextconv=x\\\ny\n'
        '[pager.log]\n;x=1\n  on = "\\"q\\""\nempty =\n'
    )
    write(project, {"settings": text})
    listed = [each.partition("\n") for each in git(project, "config", "-zlf", "settings").split("\0")[:-1]]
    assert list(config.parse(text.encode())) == [
        (key, value if has else "true") for key, has, value in listed
    ]


@pytest.mark.parametrize(
    ("key", "value", "runs"),
    [
        ("core.fsmonitor", "./watch", True),
        ("core.fsmonitor", "true", False),
        ("diff.external", "x", True),
        ("diff.pdf.textconv", "x", True),
        ("filter.x.clean", "x", True),
        ("filter.lfs.clean", "git-lfs clean -- %f", False),
        ("filter.lfs.clean", "git-lfs clean -- %f; x", True),
        ("pager.diff", "x", True),
        ("core.worktree", "/", True),
        ("core.hooksPath", ".husky", False),
        ("user.name", "x", False),
    ],
)
def test_a_config_that_names_a_program_is_found_also_through_an_include(project, key, value, runs):
    git(project, "config", "include.path", "../shared.gitconfig")
    git(project, "config", "-f", "shared.gitconfig", key, value)
    assert look(project).files.git_runs_programs(f"{project}/src") is runs


def test_a_bare_repository_in_the_project_runs_programs(project):
    git(project, "init", "-q", "--bare", "fixtures/r")
    disk = look(project).files
    assert disk.git_runs_programs(f"{project}/fixtures/r/refs")
    assert not disk.git_runs_programs(f"{project}/fixtures")


def test_a_submodules_config_and_an_index_hook_run_programs(project):
    git(project, "init", "-q", "inner")
    git(project / "inner", "commit", "-qm", "x", "--allow-empty")
    git(project, "add", "inner")
    assert not look(project).files.git_runs_programs(str(project))
    git(project / "inner", "config", "core.fsmonitor", "./watch")
    assert look(project).files.git_runs_programs(str(project))
    git(project / "inner", "config", "--unset", "core.fsmonitor")
    write(project, {".git/hooks/post-index-change": ""})
    assert look(project).files.git_runs_programs(str(project))


def test_the_branch_the_default_branch_and_the_main_checkout(project, tmp_path):
    git(project, "commit", "-qm", "x", "--allow-empty")
    git(project, "worktree", "add", "-q", "-b", "topic", "../topic")
    main, linked = look(project).files, look(tmp_path / "topic").files
    assert (main.checkout(f"{project}/src").branch, main.main_checkout()) == ("main", "")
    assert (linked.checkout(linked.root).branch, linked.main_checkout()) == ("topic", str(project))
    assert main.checkout(main.root).on_default_branch
    assert not linked.checkout(linked.root).on_default_branch
    git(project, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/topic")
    assert not main.checkout(main.root).on_default_branch
    assert linked.checkout(linked.root).on_default_branch
    shutil.copytree(tmp_path / "topic", tmp_path / "forged")
    assert look(tmp_path / "forged").files.main_checkout() == ""


@pytest.mark.parametrize("text", ["[" * 2000, "*a\n" * 10_001])
def test_an_ignore_file_past_its_limits_may_name_anything(project, text):
    write(project, {".gitignore": text})
    seen = look(project)
    assert seen.ignores(f"{project}/b.py")
    assert "too large" in seen.files.state(str(project)).why


def test_the_digest_of_gits_programs_moves_with_a_setting_or_an_active_hook(project):
    def programs():
        return look(project).files.git_programs(str(project)).value

    git(project, "config", "user.name", "x")
    seen = [programs()]
    assert seen == [""]
    for change in (
        lambda: git(project, "config", "core.sshCommand", "./ssh"),
        lambda: write(project, {".git/hooks/pre-commit": "a"}),
        lambda: write(project, {".git/hooks/pre-commit": "b"}),
        lambda: git(project, "config", "core.hooksPath", ".husky/_"),
        lambda: write(project, {".husky/pre-push": "a"}),
    ):
        change()
        assert programs() not in seen
        seen.append(programs())


def test_the_digest_of_a_destination_moves_only_with_where_a_push_goes(project):
    def destination(remote=None):
        return look(project).files.git_destination(str(project), remote).value

    assert destination() == ""
    git(project, "remote", "add", "origin", "../a")
    git(project, "remote", "add", "Fork", "../b")
    seen = [named := destination("origin")]
    git(project, "config", "branch.main.remote", "origin")
    git(project, "config", "branch.main.merge", "refs/heads/main")
    assert destination() == named
    for key, value in (
        ("branch.main.merge", "refs/heads/release"),
        ("branch.main.pushRemote", "Fork"),
        ("remote.Fork.pushurl", "../c"),
    ):
        git(project, "config", key, value)
        assert destination() not in seen
        assert destination("origin") == named
        seen.append(destination())
    git(project, "config", "url.../d.pushInsteadOf", "../a")
    assert destination("origin") != named
