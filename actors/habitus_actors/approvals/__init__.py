"""Confirmation learning: pure rules that the store applies inside its transaction."""
