"""Find out what a command would do, by looking at its words and at the disk."""
