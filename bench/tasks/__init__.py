"""What is tuned: datasets, objectives, spaces and suites."""
