"""Judge the effects of a call. Every function here is pure."""
