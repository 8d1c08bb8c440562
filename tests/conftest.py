import gc
import os
from importlib.util import find_spec

import pytest

import habitus
from habitus import Policy
from habitus.testing import Clock
from tests.postgres import cluster

EVERYTHING = Policy.personal() | Policy.model_tools() | Policy.host_operations() | Policy.delivery()


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "stores(asyncio=False): `database` is also PostgreSQL, by default on trio alone"
    )


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("stores") and "store_kind" in metafunc.fixturenames:
        metafunc.parametrize("store_kind", ["sqlite", "postgres"], indirect=True)


def pytest_collection_modifyitems(items):
    def is_spared(item):
        params = item.callspec.params if hasattr(item, "callspec") else {}
        both = params.get("store_kind") == "postgres" and params.get("anyio_backend") == "asyncio"
        return both and not item.get_closest_marker("stores").kwargs.get("asyncio")

    items[:] = [item for item in items if not is_spared(item)]


@pytest.fixture(autouse=True)
def _own_state_folder(tmp_path_factory, monkeypatch, request):
    """With PostgreSQL, notes that wait for the database are kept in the system user's folder for state."""
    if {"postgres", "new_cluster", "store_kind"}.intersection(request.fixturenames):
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(params=["trio", "asyncio"])
def anyio_backend(request):
    return request.param


@pytest.fixture(scope="session")
def new_cluster():
    """`with new_cluster(durable=True) as cluster`, for a test that stops its server."""
    lacking = pytest.fail if os.environ.get("CI") else pytest.skip
    if not find_spec("psycopg"):
        lacking("needs the `postgres` extra")
    if not cluster.programs():
        lacking("needs PostgreSQL's server programs (Debian: postgresql)")
    return cluster.Cluster


@pytest.fixture(scope="session")
def postgres(new_cluster):
    """The session's cluster: `fresh()` gives an empty database's URL, and `clean(url)` empties it again."""
    with new_cluster() as running:
        yield running


@pytest.fixture(scope="session")
def _reused_url(postgres):
    return postgres.fresh()


@pytest.fixture
def postgres_url(postgres, _reused_url):
    """An empty PostgreSQL database, for tests that are about the server."""
    return postgres.clean(_reused_url)


@pytest.fixture
def store_kind(request):
    return getattr(request, "param", "sqlite")


@pytest.fixture
def path(tmp_path):
    """A SQLite file, for tests that are about SQLite or its bytes."""
    return tmp_path / "data" / "habitus.db"


@pytest.fixture
def database(request, store_kind, path):
    """A path, and under the `stores` mark also a URL, for tests that must hold on every store."""
    return request.getfixturevalue("postgres_url") if store_kind == "postgres" else path


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def opened(database, clock):
    """`async with opened(approvals={"threshold": 2}, enabled=False)`: a short way to `open`."""

    def opened(approvals=None, **options):
        given = {
            name: options.pop(name)
            for name in ("policy", "reviewer", "assessor", "memory")
            if name in options
        }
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


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks the four imported SDKs
