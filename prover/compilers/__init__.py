"""Real compilers: running them, validating what they did, and generating programs for them."""
