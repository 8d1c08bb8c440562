from contextlib import asynccontextmanager

import pytest

from tests.approvals.agent import Agent
from tests.approvals.project import coder, project, working  # noqa: F401


@pytest.fixture
def using(opened):
    """`async with using(threshold=2) as agent`. With a reviewer, review is required."""

    @asynccontextmanager
    async def using(**settings):
        options = {
            name: settings.pop(name) for name in ("reviewer", "assessor", "policy") if name in settings
        }
        if "reviewer" in options:
            settings.setdefault("review", "required")
        async with opened(approvals=settings, deadline_ms=60_000, **options) as app:
            yield Agent(app)

    return using


@pytest.fixture
async def agent(using):
    async with using() as agent:
        yield agent
