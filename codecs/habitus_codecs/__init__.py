"""Content-free structs, and the only code that reads content. Private: import `habitus` instead."""
