"""Feeds generated programs to a compiler, and groups what goes wrong."""
