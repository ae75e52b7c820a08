"""Runs whole tensors at once with numpy, to the same bits as the rest of the interpreter."""
