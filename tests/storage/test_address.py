import traceback
from pathlib import Path

import pytest

import habitus
from habitus_actors.storage.address import server_url

pytestmark = pytest.mark.anyio

# None of these may get as far as a connection or a file.
MISTYPED = [
    "postgresql://ada:hunter@two@127.0.0.1/db",
    "postgresql://ada:hunter/two@127.0.0.1/db",
    "postgresql://ada:1/hunter@127.0.0.1/db",
    "postgresql://ada:hunter%two@127.0.0.1/db",
    "postgresql://ada:hunter%ff@127.0.0.1/db",
    "postgresql://ada:hunter\udcff@127.0.0.1/db",
    "postgresql://ada:hunter\0@127.0.0.1/db",
    "postgresql://ada:hunter@[::1/db",
    "postgresql://ada:hunter",
    "postgresql://ada:hunter@127.0.0.1:port/db",
    "postgresql://127.0.0.1?password=two@hunter",
    "postgresql://127.0.0.1/db?password=two&hunter",
    "postgresql://ada:hunter@127.0.0.1/db?colour=red",
    "postgresql:/ada:hunter@127.0.0.1/db",
    "postgresq://ada:hunter@127.0.0.1/db",
    "mysql://ada:hunter@127.0.0.1/db",
    '"postgresql://ada:hunter@127.0.0.1/db"',
    "ada:hunter@127.0.0.1/db",
    "host=127.0.0.1 password=hunter",
    Path("postgresql://ada:hunter@127.0.0.1/db"),
    Path("/srv/postgresql://ada:hunter@127.0.0.1/db"),
]


@pytest.mark.parametrize("address", MISTYPED, ids=range(len(MISTYPED)))
async def test_a_mistyped_url_is_refused_unquoted(address, monkeypatch):
    psycopg = pytest.importorskip("psycopg")
    monkeypatch.setattr(psycopg, "connect", lambda **options: pytest.fail("it tried to connect"))
    monkeypatch.setattr("habitus._open.open_sqlite", lambda *_, **__: pytest.fail("it was taken for a file"))
    with pytest.raises(habitus.HabitusError, match=r"invalid-path.*postgresql://USER") as refused:
        async with habitus.open(address):
            pass
    assert refused.value.__context__ is None
    assert "hunter" not in "".join(traceback.format_exception(refused.value))


@pytest.mark.parametrize("scheme", ["postgres", "PostgreSQL", " postgresql", "postgresql+asyncpg"])
def test_the_usual_spellings_of_a_url_are_one(scheme):
    assert server_url(f"{scheme}://Ada:Pw@db/x\r\n") == "postgresql://Ada:Pw@db/x"


@pytest.mark.parametrize("path", ["postgres", "postgresql.db", "ada@home.db", "/srv/a:b@c/x.db", "12:30.db"])
def test_an_odd_path_is_still_a_path(path):
    assert server_url(path) is None


async def test_an_unknown_home_folder_is_named():
    with pytest.raises(habitus.HabitusError, match="home folder"):
        async with habitus.open("~nobody-here/a.db"):
            pass
