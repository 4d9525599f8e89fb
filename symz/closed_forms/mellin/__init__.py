"""Mellin transforms, and the Meijer functions that their products give."""
