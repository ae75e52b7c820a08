"""Rewrites MLIR in place, and only where the rewrite is proved."""
