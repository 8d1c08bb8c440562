"""What an agent's model is told, besides the overlay itself."""

from habitus_codecs.overlay import TAG

# An agent keeps each overlay in its conversation, so a change has to say what became of the last one.
REPLACES = f"This replaces any earlier <{TAG}>.\n"
WITHDRAWN = f"Any earlier <{TAG}> is withdrawn. Do not follow it."
# It comes before a habit's sentence.
SENT_BACK = "The call was not run, because it goes against how the user works. Do as they ask, and go on:"
