"""git's own files, read as git reads them, because Habitus starts no process.

Start at `repository`, which puts the rest together for one checkout. `ignore`, `index` and `config` are pure
parsers, `objects` reads the object store, and `digests` sums up the set-up that steers a command. The tests
compare each with real git. What cannot be read is reported as such, and is never taken to be empty.
"""
