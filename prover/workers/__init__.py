"""Worker processes that can be killed at a time limit."""
