"""Decide which calls count as the same action, and make their keys. Every function here is pure."""
