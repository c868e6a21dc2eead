"""What each copy's shares should be, and how far they may change now."""
