"""The front: each question picks its route."""
