"""Matches a folder on a program, and builds its replacement."""
