"""What proofs and searches need for loops, beyond what they need for straight-line code."""
