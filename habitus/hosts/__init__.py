"""Adapters for agent frameworks: `pydantic_ai`, `langchain`, `openai_agents` and `claude`.

Each is a module of its own that imports its framework, so this package imports none. An adapter only
translates between its framework and three shared modules. Start with `_run.py`, which follows a turn, and
`_gate.py`, which decides tool calls. `_effects.py` reads a tool's annotations.

Every adapter keeps these invariants:

1. Only what the owner typed is evidence, and only once its run has finished.
2. Every call meets the deny rules, with the arguments that will really run, after any wait for a person.
3. A call that was put to a person is never released by learning.
4. A person's No is reported even if the run is cancelled at that moment.
"""
