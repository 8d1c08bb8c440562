"""Adapters for agent frameworks: `pydantic_ai`, `langchain`, `openai_agents` and `claude`.

Each is a module of its own that imports its framework, so this package imports none.
"""
