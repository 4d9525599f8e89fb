"""The data that every layer shares: domains, factors, problems, steps, results and errors."""
