"""Immutable types and ops, their static rules, and the way from and to MLIR."""
