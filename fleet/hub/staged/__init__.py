"""Plans each new staged run, and closes it when it has ended. In between, the delivery controller advances it."""
