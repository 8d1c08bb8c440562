"""`habitus run`: the runtime driven by JSON Lines."""
