"""What an agent's model is told, besides the overlay itself."""

from habitus_codecs.overlay import TAG

# An agent keeps each overlay in its conversation, so a change has to say what became of the last one.
REPLACES = f"This replaces any earlier <{TAG}>.\n"
WITHDRAWN = f"Any earlier <{TAG}> is withdrawn. Do not follow it."
# This comes before the sentence of the habit that a call broke.
SENT_BACK = "The call was not run, because it goes against how the user works. Do as they ask, and go on:"
# This comes before the reason why the owner wants to be asked, where the agent cannot be made to ask.
CANNOT_ASK = (
    "The call was not run, because the user must be asked first and Habitus cannot open a prompt here. "
    'Do not try it another way. The user can run it themselves, or end an "always ask" with '
    "`habitus approvals revoke`. The reason to ask:"
)
