import pytest

from tests.hosts.drivers.base import CONFIG, JOB, OTHER_JOB, QUIET, driver, started


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    for name, value in QUIET.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def config():
    return CONFIG


@pytest.fixture
async def host(request, tmp_path, config, no_telemetry):
    """The assistant of `drivers/` that the test's parameter names, such as "langchain:sync"."""
    for folder in (tmp_path / "ws", tmp_path / "ws" / "sub"):
        folder.mkdir()
        for job in (JOB, OTHER_JOB):
            (folder / job).write_text(f'#!/bin/sh\necho {job} "$@" >> "{tmp_path}/ran"\n')
            (folder / job).chmod(0o700)
    with started(tmp_path, config) as app:
        host = driver(request.param)(app, tmp_path)
        host.name = request.param
        try:
            yield host
        finally:
            await host.close()
