"""Explores the instances of a folder, and proves or refutes each."""
