"""Fuzzes one of our parsers with atheris, from the `fuzz` dependency group.

python -m tests.faults.fuzz chat|commands|shell|parts|tools|channel [libFuzzer options]
"""

import os
import re
import sys
import tempfile
import unicodedata
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import urlsplit

if __name__ == "__main__":
    import atheris

    importing = atheris.instrument_imports(include=["habitus", "habitus_codecs"])
else:
    importing = nullcontext()

with importing:
    from habitus import ApprovalConfig, HabitusError
    from habitus._channel import lines
    from habitus_codecs.calls import CallReader
    from habitus_codecs.catalog import Catalog
    from habitus_codecs.chat import classify
    from habitus_codecs.commands import parse

CATALOG = Catalog({})
READERS = [CallReader(ApprovalConfig(shell=shell), b"secret", ()) for shell in ("strict", "extended")]
WIDE = CallReader(ApprovalConfig(shell="extended", signatures="wide", editing=True), b"secret", ())
TABLES = Path(__file__).parents[1] / "codecs"


def chat(data):
    text = data.decode(errors="surrogateescape")
    reading = classify(text)
    assert bool(reading.choices) == (reading.kind == "durable")
    assert all(CATALOG.sentence(key, value) for key, value in reading.choices)
    if reading.choices:
        assert not classify(f"My colleague said {text}").choices


def commands(data):
    text = data.decode(errors="surrogateescape")
    command = parse(text, CATALOG)
    if command and command.action in ("forget", "rollback"):
        assert unicodedata.normalize("NFKC", text).lower().split()[-1] == "confirm"


def shell(data):
    def read(reader, tool, command):
        call = reader.read(tool, {"command": command}, user="ada", workspace="/ws", cwd="/ws")
        assert call.never != "could not be read"
        return call

    text = data.decode(errors="surrogateescape")
    for reader, tool in (READERS[0], "pwsh"), (READERS[0], "bash"), (READERS[1], "bash"):
        if not read(reader, tool, text).never:
            assert read(reader, tool, f"{text}\nrm -r src").never


def parts(data):
    def read(command):
        call = WIDE.read("bash", {"command": command}, user="ada", workspace="/ws", cwd="/ws")
        assert call.never != "could not be read"
        assert call.never or all(part.key and part.coverage and not part.never for part in call.parts)
        return call

    text = data.decode(errors="surrogateescape")
    call = read(text)
    if not call.never:
        assert read(f"{text}\nrm -r src").never
        assert call.kind != "reading" or call.category in ("read-only", "git-local", "unknown")
        assert read(f"{text}\nmake docs").kind != "reading"
    commit = read(f"git commit -m \"$(cat <<'EOF'\n{text}\nEOF\n)\"")
    assert commit.never or "EOF" in text or text[:1] == "-" or commit.skeleton == "git commit -m <text>"


def tools(data):
    def read(tool, args):
        call = WIDE.read(tool, args, user="ada", workspace="/ws", cwd="/ws")
        assert call.never != "could not be read"
        return call

    text = data.decode(errors="surrogateescape")
    for tool in ("Read", "Write", "Grep", "Glob"):
        if read(tool, {"path": text}).kind != "tool":
            assert f"{os.path.normpath(os.path.join('/ws', text))}/".replace("//", "/").startswith("/ws/")
    if read("apply_patch", {"input": text}).kind == "editing":
        assert not re.search(r"^\s*\*\*\* (?:Delete File|Move to):", text, re.MULTILINE)
    if read("WebFetch", {"url": text}).key == read("WebFetch", {"url": "https://example.com"}).key:
        url = urlsplit(text)
        assert (url.scheme, url.hostname, url.port or 443) == ("https", "example.com", 443)


def channel(data):
    try:
        message = lines.parse(data)
        assert message.at is None or lines.milliseconds(message.at) >= 0
    except HabitusError as error:
        assert error.code == "invalid-input"
        assert len(error.message) < 300


def rows(pattern):
    return [line for file in sorted(TABLES.glob(pattern)) for line in file.read_text().splitlines() if line]


TARGETS = {
    chat: lambda: rows("chat_*.txt"),
    commands: lambda: [
        "/learning forget confirm",
        "/learning rollback verbosity confirm",
        "/feedback language zh-CN",
        "／feedback too-long",
    ],
    shell: lambda: [part.strip() for line in rows("calls_*.txt") for part in line.split("  ")],
    parts: lambda: [
        part.strip().replace("⏎", "\n") for line in rows("calls_wide.txt") for part in line.split("  ")
    ],
    tools: lambda: [
        "src/../tests/a.py",
        "/ws/src/a.ts",
        "https://example.com:443/a?b=c#d",
        "https://example.com@example.net/",
        "*** Begin Patch\n*** Update File: a.py\n@@\n-a\n+b\n*** Move to: b.py\n*** End Patch",
        "*** Begin Patch\n*** Add File: a.py\n+a\n*** End Patch",
    ],
    channel: lambda: [
        '{"type": "turn", "user": "ada", "id": "1", "text": "hi", "at": "2026-03-01T09:00:00.5+01:00"}',
        '{"type": "check", "user": "a", "id": "1", "session": "s", "tool": "t", "args": [1], "at": 1e3}',
        '{"type": "resolve", "user": "ada", "id": "1", "session": "s", "allowed": true, "by": "human"}',
    ],
}

if __name__ == "__main__":
    target = {target.__name__: target for target in TARGETS}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(TARGETS[target]()):
            Path(corpus, str(number)).write_text(seed)
        atheris.Setup([sys.argv[0], corpus, "-max_len=700", "-timeout=5", *sys.argv[2:]], target)
        atheris.Fuzz()
