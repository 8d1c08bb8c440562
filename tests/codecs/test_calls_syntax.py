"""The bash grammar, checked against bash itself."""

import random
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from habitus_codecs.calls import CallReader
from habitus_codecs.calls.parse.bash import parse
from habitus_codecs.calls.parse.dialects import reads_as_bash
from habitus_codecs.calls.records.syntax import Line
from habitus_codecs.config import ApprovalConfig

BASH = shutil.which("bash")
# No piece can spell a builtin, and the PATH is empty, so every command reaches the handler below.
PIECES = [
    *["q", "zq", "Q7", "é", "-q", "--q=z", "q.z", "%", "@", "+", ",", ":", "^", "=", "2"] * 2,
    *[" "] * 14,
    *"""' " \\ $ # ! * ? [ ] { } ~ ( ) ` ; | && '' "" $q ${q} {q,z} {} q@{1} q~1 \\' \\" \\\\ \\$""".split(),  # noqa: SIM905
    *[
        "\t",
        "\n",
        "\r",
        "\\\n",
        "\\ ",
        "'q z'",
        '"q z"',
        '"q\\z"',
        '"q\\"z"',
        '"q$"',
        '"$|q"',
        '"\\$q"',
        "'$q;\n'",
    ],
    *[
        " ; zq ",
        " && zq ",
        " 2>&1",
        " >/dev/null",
        " </dev/null",
        " # q\n",
        '"q\\\nz"',
        '"$ q"',
        '"$/"',
        '"$)"',
        '"$."',
    ],
]
PRELUDE = """set -f; PATH=/nonexistent; HOME='~'; exec 3>&1
cat() { /bin/cat; }
command_not_found_handle() { printf '%s\\0' "$@" $'\\1' >&3; }
while IFS= read -r -d '' line; do eval "$line" </dev/null; printf '\\2' >&3; done"""


def accepted_lines(count: int) -> list[tuple[str, Line]]:
    chance = random.Random(4)
    found: list[tuple[str, Line]] = []
    while len(found) < count:
        text = "zq " + "".join(chance.choices(PIECES, k=chance.randint(1, 12)))
        line = parse(text)
        # Pipes run in no fixed order, and only an ordinary name reaches the handler.
        comparable = all(
            command.then in ("", ";", "&&")
            and command.words
            and command.words[0].text == "zq"
            and all(redirect.target.text in ("1", "/dev/null") for redirect in command.redirects)
            for command in line.commands
        )
        if not line.flaw and comparable:
            found.append((text, line))
    return found


def accepted_messages(count: int) -> list[tuple[str, Line]]:
    chance = random.Random(4)
    pieces = [
        *PIECES,
        *["\n"] * 8,
        "EOF",
        "\nEOF",
        "\nEOF)",
        "\n EOF\n",
        '\nEOF\n)"',
        "$(zq)",
        "`zq`",
        "(q)",
        "q's",
    ]
    found: list[tuple[str, Line]] = []
    while len(found) < count:
        body = "".join(chance.choices(pieces, k=chance.randint(0, 10)))
        mark = chance.choice(["'EOF'", '"EOF"', "\\EOF", " 'EOF'", "EOF", "-'EOF'"])
        before = chance.choice(["", "--q=", "'q' ", "\\", "'"])
        end = chance.choice(["", "\n", "  "]) + chance.choice([')"', ')"q', ')" z && zq', ')q"', ")"])
        text = f'zq {before}"$(cat <<{mark}\n{body}\nEOF\n{end}'
        line = parse(text, harmless_expansions=True)
        if not line.flaw and all(
            each.then in ("", ";", "&&") and each.words and each.words[0].text == "zq" and not each.redirects
            for each in line.commands
        ):
            found.append((text, line))
    return found


@pytest.mark.skipif(BASH is None, reason="needs bash")
@pytest.mark.parametrize("generate", [accepted_lines, accepted_messages])
def test_accepted_lines_split_as_bash_splits_them(generate, tmp_path: Path) -> None:
    assert BASH
    if subprocess.run([BASH, "-c", "((BASH_VERSINFO[0] >= 4))"]).returncode:
        pytest.skip("needs bash 4")
    lines = generate(1500 if generate is accepted_lines else 600)
    given = "".join(f"{text}\0" for text, _ in lines).encode()
    result = subprocess.run(
        [BASH, "-c", PRELUDE], input=given, capture_output=True, cwd=tmp_path, env={}, timeout=60
    )
    assert result.stderr == b""
    for (text, line), output in zip(lines, result.stdout.decode().split("\2")[:-1], strict=True):
        theirs = [command.split("\0")[:-1] for command in output.split("\1\0")[:-1]]
        assert [[word.text for word in command.words] for command in line.commands] == theirs, text


@pytest.mark.parametrize(
    ("shell", "setup"),
    [("zsh", "setopt extendedglob rcquotes braceccl magicequalsubst"), ("dash", "")],
)
def test_a_line_that_another_shell_is_given_splits_as_bash_splits_it(shell, setup, tmp_path: Path) -> None:
    if not (program := shutil.which(shell)):
        pytest.skip(f"needs {shell}")
    lines = [
        (text, line)
        for text, line in accepted_lines(1500)
        if reads_as_bash(shell, line) and not any(word.glob for each in line.commands for word in each.words)
    ]
    prelude = (
        f"""{setup}\nPATH=/nonexistent; HOME='~'; exec 3>&1\nzq() {{ printf '%s\\0' zq "$@" '\1' >&3; }}\n"""
    )
    script = prelude + "".join(f"eval {shlex.quote(text)}; printf '\2' >&3\n" for text, _ in lines)
    (tmp_path / "script").write_text(script)
    result = subprocess.run([program, "script"], capture_output=True, cwd=tmp_path, env={}, timeout=60)
    assert (result.stderr, len(lines) > 500) == (b"", True)
    for (text, line), output in zip(lines, result.stdout.decode().split("\2")[:-1], strict=True):
        theirs = [command.split("\0")[:-1] for command in output.split("\1\0")[:-1]]
        assert [list(command.argv) for command in line.commands] == theirs, text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cat a | grep x | sort\nrm b > log", [("cat a", "|"), ("grep x", "|"), ("sort", ";"), ("rm b", "")]),
        ("echo a\n\\ls", [("echo a", ";"), ("ls", "")]),
        ("git > out push --force", [("git push --force", "")]),
        ("a||b|&c&d &", [("a", "||"), ("b", "|&"), ("c", "&"), ("d", "&")]),
        ("a &&\n\n b # c; d", [("a", "&&"), ("b", "")]),
        ("a b#c 2 >x 3x>y", [("a b#c 2 3x", "")]),
    ],
)
def test_operators_end_commands(text: str, expected: list[tuple[str, str]]) -> None:
    line = parse(text)
    assert line.flaw is None
    assert [(" ".join(word.text for word in each.words), each.then) for each in line.commands] == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ls ;;",
        "fi",
        "ls | ! wc",
        "ec\\\nho",
        "a\rb",
        "a\u00a0b",
        "a &\\\n>f b",
        "a[ ; b ; ]=1",
        "ls >",
        "{x}>f ls",
    ],
)
def test_doubtful_lines_are_refused(text: str) -> None:
    assert parse(text).flaw


@pytest.mark.parametrize("body", ['a)" ; zq ; "', "1) `zq`", "a) $(zq)", "EOF)\nzq", "a\\"])
def test_a_message_that_some_bash_reads_otherwise_is_refused(body: str) -> None:
    assert parse(f"zq \"$(cat <<'EOF'\n{body}\nEOF\n)\"", harmless_expansions=True).flaw


def test_no_input_makes_the_reader_fail(caplog: pytest.LogCaptureFixture) -> None:
    chance = random.Random(4)
    names = """cd git -C -c -m -- - -e -n sed find -exec env timeout bash python xargs rm curl npx uv run
        push head tee make pytest .. / * ** << <<< $( >& > < & || A=1"""
    pieces = [*PIECES, "\0", "\ud800", *(f" {name} " for name in names.split() * 2)]
    reader = CallReader(ApprovalConfig(shell="extended"), b"secret", [])
    for _ in range(4000):
        text = "".join(chance.choices(pieces, k=chance.randint(0, 9)))
        for tool, key in (("bash", "command"), ("pwsh", "command"), ("edit", "path")):
            call = reader.read(tool, {key: text}, user="ada", workspace="/ws", cwd="/ws")
            assert call.never != "could not be read", (tool, text)
            assert call.key or (call.never and not call.skeleton)
            assert call.skeleton.isprintable()
    assert not caplog.records
