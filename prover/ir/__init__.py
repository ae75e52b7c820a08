"""Immutable types, values and ops, the vocabulary that describes an op, and MLIR text before it is parsed."""
