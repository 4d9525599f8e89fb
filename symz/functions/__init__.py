"""What is known of each function."""
