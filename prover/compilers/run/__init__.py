"""Runs a compiler: its flags, RUN lines, batches and output."""
