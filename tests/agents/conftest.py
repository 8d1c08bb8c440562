import os
import shutil
import signal
import subprocess
import sys
import tempfile
import venv
from contextlib import suppress
from pathlib import Path

import pytest

from tests.agents.machine import Machine
from tests.agents.terminal import CLAUDE

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """A folder for the PATH, with the real `claude`, and a `habitus` that was installed from its wheel."""
    lacking = pytest.fail if os.environ.get("CI") else pytest.skip
    if not all(map(shutil.which, ("unshare", "tmux", "git", "make"))):
        lacking("needs Linux, with unshare, tmux, git and make")
    if subprocess.run(["unshare", "--map-root-user", "--net", "true"], capture_output=True).returncode:
        lacking("needs a network namespace, and this user may not make one")
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    venv.create(folder, symlinks=True)
    install = ["--python", folder / "bin/python", "install", "--no-deps", "--no-index", "--no-compile"]
    subprocess.run(
        [sys.executable, "-m", "pip", *install, *folder.glob("*.whl")], check=True, capture_output=True
    )
    # The dependencies are ours. A folder that is named like this brings no editable install with it.
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(str(Path(pytest.__file__).parents[1]))
    (folder / "bin/claude").symlink_to(CLAUDE)
    return folder / "bin"


@pytest.fixture
def machine(programs):
    with tempfile.TemporaryDirectory(prefix="habitus-") as root:  # short, since it holds sockets
        machine = Machine(Path(root).resolve(), programs)
        yield machine
        for process in machine.processes():
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        machine.model.close()
