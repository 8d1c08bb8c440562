"""Confirmation learning: which calls are released, and how the owner takes that back.

1. A call is released only on a person's own answers, and only if the release can be recorded.
2. A No is in force for every process on this machine from the moment that it is received.
3. Each decision is made and written in one transaction, so the limits are exact across processes.

A message goes through `backlog.py`, which keeps it behind any No that is not stored yet, and then through
`ledger.py`, which leads it past the actors of its entries to the writer. The other modules are pure rules,
which the store applies inside the transaction:

- `judge.py` gives the verdict on a call, after `objections.py` has had the first word.
- `answers.py` says what an answer does, and `amendments.py` what a revoke or the owner's own word does.
- `entries.py` says when an entry stands, and `kin.py` which entries a No is about.
"""
