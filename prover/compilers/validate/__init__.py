"""Checks what a compiler did to each function."""
