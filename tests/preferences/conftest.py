import pytest

from tests.preferences.talk import Lane


@pytest.fixture
def anyio_backend():
    """The rules know no event loop. Modules that test waiting or closing ask for both."""
    return "trio"


@pytest.fixture
def sink(app):
    return app.register_sink()


@pytest.fixture
def lane(sink, clock):
    return Lane(sink, clock)
