import os
import subprocess

import pytest

from habitus_codecs.calls import CallReader
from habitus_codecs.config import ApprovalConfig

FILES = {
    "Makefile": "docs:\n\ttrue\n",
    "package.json": '{"scripts": {"test": "vitest run"}}',
    "tools/build.sh": "echo build",
    "../other/notes.txt": "",
    **dict.fromkeys(("README.md", "src/cart.py", "src/tax.py", "web/index.js", ".venv/bin/activate"), ""),
    **dict.fromkeys(("tests/test_cart.py", "tests/test_tax.py"), ""),
}


class Project:
    """A real git project on `main`, whose calls are read but never run."""

    def __init__(self, root):
        self.root = root
        self.write(FILES)
        self.git("init", "-b", "main")
        self.git("add", ".")
        self.git("commit", "-m", "Start")

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def git(self, *words):
        self.root.mkdir(exist_ok=True)
        who = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
        alone = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1", "PATH": os.environ["PATH"]}
        subprocess.run(["git", *who, *words], cwd=self.root, env=alone, check=True, capture_output=True)

    def read(self, call, *, workspace=".", on_loop=False, **settings):
        """A call is a bash line, or a tool and its arguments."""
        tool, args = ("bash", {"command": call}) if isinstance(call, str) else call
        reader = CallReader(ApprovalConfig(**{"shell": "extended", **settings}), b"secret", [])
        folder = os.path.normpath(self.root / workspace)
        read = (reader.try_read if on_loop else reader.read)(
            tool, args, user="ada", workspace=folder, cwd=folder
        )
        assert read is None or read.never != "could not be read"
        return read


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "ws")


@pytest.fixture(scope="module")
def unchanged(tmp_path_factory):
    """One project for all the tests of a module that leave it as it is."""
    return Project(tmp_path_factory.mktemp("unchanged") / "ws")
