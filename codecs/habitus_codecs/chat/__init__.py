"""Reads one chat message, and keeps nothing of it but a `Reading`."""

from .reading import Reading, classify, warm

__all__ = ["Reading", "classify", "warm"]
