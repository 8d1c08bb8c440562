"""Habitus inside coding agents: their plugins, the ACP proxy, and their setup.

Start at `integrations.py`. `claude.py`, `opencode.py` and `codex.py` each install and diagnose one plugin:
`mod/`, `opencode_plugin/` and `codex_hook.py`. `acp/` is the proxy.

1. A plugin decides nothing. It tells Habitus of prompts, calls and answers, and acts on the replies.
2. When Habitus fails or is late, the agent behaves as it does without it.
3. An answer counts only where a person is known, or was declared by the owner, to have given it.
4. No setting is ever looked up in a project.
"""
