"""Find out from the words of a command which program it invokes, and how.

Start at `command.py`, which builds an `Invocation` with `wrappers`, `verbs` and `options`. `sorts` says what
a release would rest on, and `hazards` says what speaks against one.

Every function here is pure, and goes only by the words and the table of programs. A word that the table does
not account for is never guessed at: it leaves the command not `understood`.
"""
