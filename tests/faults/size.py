"""`make soak` runs these same tests at their full size."""

import os

SOAK = "HABITUS_SOAK" in os.environ


def size(quick, soak):
    return soak if SOAK else quick
