import pytest

import habitus
from habitus import Policy
from habitus.testing import Clock

EVERYTHING = Policy.personal() | Policy.model_tools() | Policy.host_operations() | Policy.delivery()


@pytest.fixture(params=["trio", "asyncio"])
def anyio_backend(request):
    return request.param


@pytest.fixture
def path(tmp_path):
    """A SQLite file, for tests that are about SQLite or its bytes."""
    return tmp_path / "data" / "habitus.db"


@pytest.fixture
def database(path):
    """A database, for tests that must hold on every store."""
    return path


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def opened(database, clock):
    """`async with opened(approvals={"threshold": 2}, enabled=False)`: a short way to `open`."""

    def opened(approvals=None, **options):
        given = {name: options.pop(name) for name in ("policy", "reviewer", "memory") if name in options}
        top = {name: options.pop(name) for name in ("deadline_ms", "control_deadline_ms") if name in options}
        approvals = {} if approvals is None else {"enabled": True, "review": "none", **approvals}
        config = habitus.Config(
            preferences=habitus.PreferenceConfig(**options),
            approvals=habitus.ApprovalConfig(**approvals),
            **top,
        )
        return habitus.open(database, **{"policy": EVERYTHING, **given}, config=config, clock=clock)

    return opened


@pytest.fixture
async def app(opened):
    async with opened(approvals={}) as app:
        yield app


@pytest.fixture
def ada(app):
    return app.user("ada", workspace="/ws")
