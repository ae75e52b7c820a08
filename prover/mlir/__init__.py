"""All code that touches MLIR's Python bindings."""
