"""Proves one goal: algebra, case splits, induction and the solver."""
