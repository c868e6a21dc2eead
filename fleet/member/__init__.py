"""The agent that runs on each member cluster."""
