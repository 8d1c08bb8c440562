"""Tells a server's URL from a file's path, so that a mistyped URL is never made into a file, or quoted."""

import os
import re

from habitus_codecs.errors import HabitusError

# The scheme may name a driver, as SQLAlchemy's URLs do.
_SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_NOT_A_PATH = re.compile(
    r"""
    ://                                     # another scheme
    | (^|/) \W* postgres(ql)?(\+\w+)? :     # our scheme, in quotes or as Path rewrites it
    | ^ [^/]* : /? [^/]* @                  # USER:PASSWORD@HOST
    | \b (password|dbname) \s* =            # libpq's keyword form
    """,
    re.IGNORECASE | re.VERBOSE,
)


def server_url(database: str | os.PathLike[str]) -> str | None:
    """Return a PostgreSQL URL in the form that libpq takes, or None if `database` is a file's path.

    Anything that looks like a mistyped URL is refused. The error does not quote it, since it may hold a
    password.
    """
    text = os.fspath(database) if isinstance(database, os.PathLike) else database
    if not isinstance(text, str):
        raise HabitusError("invalid-path", "name a database by its path, or by a postgresql:// URL")
    if scheme := _SCHEME.match(text.strip()):
        return "postgresql://" + text.strip()[scheme.end() :]
    if _NOT_A_PATH.search(text):
        raise HabitusError(
            "invalid-path",
            "that is neither a file's path nor a string of the form postgresql://USER@HOST:PORT/DATABASE",
        )
    return None
