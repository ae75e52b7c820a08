"""Obligations, their proofs, counterexamples and verdicts."""
