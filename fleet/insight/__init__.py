"""What people ask about a fleet, answered as plain data by the functions that the hub itself runs."""
