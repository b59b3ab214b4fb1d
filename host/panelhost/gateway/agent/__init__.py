"""The agent behind the method table. It is imported at its first call, so that start-up does not pay for it."""
