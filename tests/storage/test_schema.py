"""A new database skips the tables of schema 1, and must still end up like one that was upgraded."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import habitus

from .outside import query


@pytest.mark.parametrize("version", [1, 2])
def test_a_new_database_has_the_tables_of_an_upgraded_one(tmp_path, version):
    new, upgraded = tmp_path / "new.db", tmp_path / "upgraded.db"
    upgraded.touch(0o600)
    with closing(sqlite3.connect(upgraded)) as connection:
        connection.executescript(
            (Path(__file__).parents[1] / "release" / f"schema-{version}.sql").read_text()
        )

    def layout(path):
        habitus.start(path).close()
        found = query(path, "SELECT name, coalesce(sql, '') FROM sqlite_master")
        return {name: "".join(sql.split()) for name, sql in found}

    assert layout(new) == layout(upgraded)
