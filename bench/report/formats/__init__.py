"""One renderer for each format. Each keeps users' text as text."""
