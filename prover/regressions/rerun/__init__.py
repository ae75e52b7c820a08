"""Runs a finding again: on its input, or through its compiler or folder."""
