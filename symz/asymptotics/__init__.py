"""How an expression behaves as its variable tends to a point, with proved error terms."""
