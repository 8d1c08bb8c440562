"""Split a line into commands and words.

Nothing here knows of any program, or looks at the disk. A line without a flaw is split exactly as bash splits
it, which the tests compare with real bash. A line with a flaw is never learned, and is split only well enough
for a deny to find its command. Start at `bash.py`, which leaves single words to `words.py`.
"""
