"""Find out from the words of a command which program it invokes, and how. Every function here is pure."""
