"""A real git project, and apps under the everyday profile that work in it."""

import subprocess
from contextlib import asynccontextmanager

import pytest

import habitus
from tests.approvals.agent import Agent
from tests.conftest import EVERYTHING

FILES = {
    "Makefile": "docs:\n\techo docs\ntest:\n\techo test\ndeploy:\n\techo deploy\n",
    "package.json": '{"scripts": {"test": "jest"}}',
    "deploy.sh": "#!/bin/sh\necho deploy\n",
    "src/cart.py": "total = 1\n",
    ".gitignore": ".env\n",
}


class Project:
    def __init__(self, root):
        self.root = root
        for name, text in FILES.items():
            self.write(name, text)
        self.git("init", "-b", "main")
        self.git("remote", "add", "origin", "https://example.invalid/shop.git")
        self.git("add", ".")
        self.git("commit", "-m", "Start")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def git(self, *words):
        who = "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
        subprocess.run(["git", *who, *words], cwd=self.root, check=True, capture_output=True)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path.resolve() / "shop")


@pytest.fixture
def working(project, database, clock):
    """`async with working() as agent`. With `profile=False` it has the defaults."""

    @asynccontextmanager
    async def working(profile=True, **settings):
        approvals = habitus.ApprovalConfig(**{"enabled": True, "review": "none", **settings})
        config = (habitus.Config.everyday if profile else habitus.Config)(
            approvals=approvals, deadline_ms=60_000
        )
        async with habitus.open(database, policy=EVERYTHING, config=config, clock=clock) as app:
            yield Agent(app, workspace=project.root)

    return working


@pytest.fixture
async def coder(working):
    async with working() as agent:
        yield agent
