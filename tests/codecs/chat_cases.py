"""Reads the files of labelled messages beside it. "⏎" in a message is a line break."""

from pathlib import Path


def labelled(pattern):
    """Each message, with the pairs in the heading above it."""
    table = {}
    for file in sorted(Path(__file__).parent.glob(pattern)):
        pairs = set()
        for line in file.read_text(encoding="utf-8").splitlines():
            if line.startswith("[") and line.endswith("]"):
                pairs = {tuple(pair.split("=")) for pair in line[1:-1].split()}
            elif line and not line.startswith("# "):
                table[line.replace("⏎", "\n")] = pairs
    return table
