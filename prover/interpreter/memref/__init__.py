"""Memrefs as strided views of real, changing buffers."""
