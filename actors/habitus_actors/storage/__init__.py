"""The writer, the two stores, and all the SQL.

An operation (`Op`, in `store.py`) is a struct that can run on either store. Actors send operations to the
writer, which has `batch.py` run all that are queued in one transaction. Start reading at `store.py`, and read
`vaults.py` before any file that stores rows.

| Files | Job |
|---|---|
| `store`, `writer`, `batch`, `address` | Operations, their way to a store, and which store a name means |
| `sqlite`, `sqlite_file`, `files`, `forks`, `stamps` | The SQLite store, and the care of its files |
| `postgres/` | The PostgreSQL store |
| `schema`, `sealing`, `tables`, `vaults`, `damage` | The tables, their upgrades, and their encryption |
| `scopes`, `states`, `revisions`, `receipts`, `peek`, `overview`, `adoption` | The rows of preferences |
| `ledger`, `ledger_rows`, `ledger_reports` | The rows of approvals |
| `pending`, `announcements` | Refusals that the database has not stored yet |
| `jobs`, `memories`, `users`, `upkeep`, `clock` | The outbox, memories, whole users, and expiry |
| `restore`, `withdrawals/` | Putting a backup in place |

These always hold:

1. An operation changes nothing but the database, so it can run again after a rollback.
2. An operation that fails does not fail the others in its batch, unless the database itself has failed.
3. A read needs neither the write lock nor free disk space.
4. Whatever can be forgotten is encrypted under a key that a forget overwrites.
5. Nothing is deleted for its age until the clock's reading is confirmed.
6. A damaged row never releases a call, and never keeps its owner from forgetting.
"""
