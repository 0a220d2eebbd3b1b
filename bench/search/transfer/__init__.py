"""Warm starts: a search that learns from earlier tasks, and from its own trials how far to trust them."""
