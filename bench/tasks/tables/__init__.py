"""Tasks that replay a table of evaluated configurations."""
