"""Preference learning: pure rules around a thin actor. Start at `decide.py`."""
