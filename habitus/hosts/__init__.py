"""Adapters for agent frameworks: `pydantic_ai`, `langchain`, `openai_agents` and `claude`.

Each is a module of its own that imports its framework, so this package imports none. An adapter only
translates. What they all do is in `_run` for turns, `_gate` for tool calls, and `_effects` for annotations.
"""
