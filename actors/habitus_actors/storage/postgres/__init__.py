"""The PostgreSQL store. Importing its modules needs psycopg, which the `postgres` extra installs."""
