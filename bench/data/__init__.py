"""Users' files as datasets: reading, splits and metrics."""
