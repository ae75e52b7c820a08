"""The values and patterns that a folder is written with."""
