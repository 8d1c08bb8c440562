"""Split a line into commands and words. Nothing here knows of any program, or looks at the disk."""
