"""Folders as Python rules: the API, the exploration of their instances, audits, and guard repair."""
