"""What placements take of their tenant's quota."""
