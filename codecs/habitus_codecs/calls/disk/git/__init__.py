"""git's own files, read as git reads them, because Habitus starts no process.

`ignore`, `index` and `config` are pure parsers. `objects` reads the object store, and `repository` puts them
together for one checkout. The tests compare each with real git.
"""
