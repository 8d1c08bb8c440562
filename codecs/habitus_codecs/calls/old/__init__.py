"""The engine that the folders beside this one replace."""
