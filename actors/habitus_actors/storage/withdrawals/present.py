"""Reads the database that a restore is about to replace, as far as its damage allows."""

import sqlite3
from typing import Any

from ..store import Tx


class Present:
    """The database that is being replaced. `is_damaged` is set once some part of it could not be read."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self.is_damaged = False

    def rows(self, sql: str, *params: object) -> list[tuple[Any, ...]] | None:
        """Return the rows of a query, or None if the query meets a corrupt page."""
        try:
            return self._tx.rows(sql, *params)
        except sqlite3.DatabaseError as error:
            if not error.sqlite_errorname.startswith("SQLITE_CORRUPT"):
                raise
            self.is_damaged = True
            return None
