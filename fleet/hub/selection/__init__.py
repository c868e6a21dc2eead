"""Which objects a placement selects."""
