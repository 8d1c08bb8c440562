from functools import partial

import pytest

from tests.preferences.talk import Lane


@pytest.fixture
def anyio_backend():
    """The rules know no event loop. Tests of waiting or closing ask for both."""
    return "trio"


@pytest.fixture
def opened(opened):
    """No test here is about a deadline, so a loaded machine must not reach one."""
    return partial(opened, deadline_ms=60_000, control_deadline_ms=60_000)


@pytest.fixture
def sink(app):
    return app.register_sink()


@pytest.fixture
def lane(sink, clock):
    return Lane(sink, clock)
