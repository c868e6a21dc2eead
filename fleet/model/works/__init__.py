"""A binding's Works, and its status from theirs."""
