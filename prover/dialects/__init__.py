"""One description for each op."""
