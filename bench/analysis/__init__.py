"""Pure functions from stored trials to numbers."""
