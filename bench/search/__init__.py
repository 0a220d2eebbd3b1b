"""From a ConfigSpace space to arrays and back, and the ask/tell loop that every model shares."""
