"""Earlier tasks, for a warm start: from what users stored, or from the other tasks of a family."""
