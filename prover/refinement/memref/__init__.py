"""What a caller can see of memory: makes it arguments and results that can be compared."""
