"""The frozen records that the steps hand to each other.

They hold raw argument values, so none leaves `calls`. None of them does any I/O. Read them in the order in
which a call passes through them: `syntax`, `invocation`, `effects`, `steps` and `signature`. `program` is the
form of the table of programs, and `refusals` lists why a call may never be learned.
"""
