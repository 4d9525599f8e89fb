"""From what a user wrote to a checked `Spec`, and from their values to a new one."""
