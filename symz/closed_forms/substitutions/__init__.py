"""Changes of variable."""
