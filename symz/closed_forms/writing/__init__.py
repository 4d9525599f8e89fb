"""Write a value as a textbook does. Every rewriting is an identity, kept only if the result is shorter."""
