"""Actors for trio and asyncio."""
