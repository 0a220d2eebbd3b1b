"""Runs a grid of tasks, contestants and seeds on workers, and stores its trials."""
