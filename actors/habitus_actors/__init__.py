"""The domain's actors, their pure rules, and storage. Private: import `habitus` instead."""
