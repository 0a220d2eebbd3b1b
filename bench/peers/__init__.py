"""Whole optimisers behind ask and tell, one file each."""
