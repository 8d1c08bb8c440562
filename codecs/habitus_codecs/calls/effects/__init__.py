"""Find out what a command would do, by looking at its words and at the disk.

Start at `line.py`, which walks a line. It has `command.py` read each command, and that has `values.py` and
`operands.py` read each word. For a line that could be learned, `digests.py` then ties each command to the
definition that `definitions.py` finds, or to the project's state. `work.py` reports to the owner's habits.

Effects only add up, so no module can take back a refusal that another has found. The disk is seen only
through a `Disk`, as it is before the line runs.
"""
