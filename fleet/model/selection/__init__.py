"""Which objects a placement selects, and how they are split into snapshots."""
