"""A user's machine: a throwaway home and project, an empty environment, and no network but a mock model."""

import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

from . import enter
from .model import Model

PATIENCE = int(os.environ.get("HABITUS_PATIENCE", "180"))  # seconds; only a failure waits that long
MODEL = f"http://127.0.0.1:{enter.PORT}"
PATIENT = "deadline_ms = 60000\n"  # so that a loaded machine sheds nothing
MAKEFILE = "docs other:\n\t@echo $@ >> ran\n"


def until(condition, explain=lambda: ""):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting\n{explain()}"
        time.sleep(0.05)
    return found


class Machine:
    def __init__(self, root, programs):
        self.root, self.home, self.project = root, root / "home", root / "shop"
        for folder in (self.home, root / "tmp", self.project / "sub"):
            folder.mkdir(parents=True)
        for folder in (self.project, self.project / "sub"):
            (folder / "Makefile").write_text(MAKEFILE)
        self.config = self.home / ".config/habitus/config.toml"
        self.database = self.home / ".local/share/habitus/habitus.db"
        self.model = Model(root / "door")
        self.env = {
            "PATH": f"{programs}:/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
            "LANG": "C.UTF-8",
            "LOGNAME": "ada",
            "SHELL": "/bin/bash",
        }
        # Or an agent would take the settings of whatever repository holds the temporary folder.
        subprocess.run(["git", "init", "--quiet", self.project], env=self.env, check=True)

    def isolated(self, *argv):
        """The command line that runs `argv` with nothing to reach but the model."""
        inside = [sys.executable, "-I", "-S", enter.__file__, self.root / "door", *argv]
        return ["unshare", "--map-root-user", "--net", *map(str, inside)]

    def run(self, *argv, status=0, input="", cwd=None):
        options = {"env": self.env, "cwd": cwd or self.project, "timeout": PATIENCE}
        done = subprocess.run(self.isolated(*argv), input=input, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def configure(self, text=PATIENT):
        self.config.parent.mkdir(parents=True, exist_ok=True)
        (draft := self.root / "config.toml").write_text(text)
        draft.replace(self.config)  # or a process that is starting might read an empty file

    def teach(self, tool="bash", args=None):
        """Three approvals of `make docs`, as an earlier session would have left them."""
        lines, call = [], {"user": "ada", "workspace": str(self.project), "session": secrets.token_hex()}
        for id in "123":
            lines += [
                {"type": "check", **call, "id": id, "tool": tool, "args": args or {"command": "make docs"}},
                {"type": "resolve", **call, "id": id, "allowed": True, "by": "human"},
            ]
        self.run("habitus", "run", "--config", self.config, input="\n".join(map(json.dumps, lines)))

    def counts(self):
        entries = json.loads(self.run("habitus", "approvals", "list", "--json"))
        return {entry["skeleton"].partition(" #")[0]: entry["count"] for entry in entries}

    def runs(self, folder=""):
        """How often `make` really ran there."""
        ran = self.project / folder / "ran"
        return len(ran.read_text().split()) if ran.exists() else 0

    def processes(self, word=""):
        """The ids of the processes that have this machine's home, and `word` in their command line."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if process.stat().st_uid == os.getuid() and os.readlink(process / "ns/net") != _OUR_NETWORK:
                    ours = f"HOME={self.home}".encode() in (process / "environ").read_bytes().split(b"\0")
                    if ours and word.encode() in (process / "cmdline").read_bytes():
                        found.append(int(process.name))
            except OSError:
                continue
        return found

    def has_database_open(self, process):
        try:
            return self.database in [file.readlink() for file in Path(f"/proc/{process}/fd").iterdir()]
        except OSError:  # it has ended, or has just closed a file
            return False


_OUR_NETWORK = os.readlink("/proc/self/ns/net") if sys.platform == "linux" else ""
