"""Each module proposes what it would like to happen, and leaves to the rules whether that may happen now."""
