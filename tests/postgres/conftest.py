import pytest


@pytest.fixture
def anyio_backend():
    return "trio"


@pytest.fixture
def database(postgres_url):
    return postgres_url
