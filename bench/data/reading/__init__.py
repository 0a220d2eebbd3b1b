"""Users' files as frames, and their cells as numbers, categories or dates."""
