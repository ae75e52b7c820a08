"""Looks for counterexamples, and confirms them in the interpreter."""
