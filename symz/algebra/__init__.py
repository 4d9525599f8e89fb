"""Signs, conditions, normal forms and the time budget."""
