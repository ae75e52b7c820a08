"""The edits that make variations of a seed."""
