"""The writer, the stores, and all the SQL. An operation is a struct that any store can run."""
