"""The moves of the elimination: each turns a total into simpler ones, and says for which parameters."""
