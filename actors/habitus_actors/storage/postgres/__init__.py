"""The PostgreSQL store. Importing its modules needs psycopg, which the `postgres` extra installs.

Start reading at `store.py`, which reconnects. `connection.py` is one connection, `layout.py` creates and
checks the schema, and `copy.py` moves a SQLite database to a server.

These always hold:

1. A transaction first locks the users whose rows it writes, so each user has one writer at a time.
2. A batch runs a second time only when the first run is known to have left nothing.
3. No error quotes the password or a stored value.
4. A cancelled caller never waits for the server.
"""
