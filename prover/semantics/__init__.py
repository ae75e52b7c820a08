"""The symbolic meaning of each op."""
