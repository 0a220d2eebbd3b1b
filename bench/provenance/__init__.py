"""What a run rests on, and whether that has changed."""
