"""The memref dialect, and the internal ops that stand for memory in a proof."""
