"""The way from a handle to the actors: who may ask, under which deadline, and on which thread."""
