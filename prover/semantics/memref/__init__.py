"""Memory as tensors: rewrites a function on memrefs into one without, which the rest of this package can read."""
