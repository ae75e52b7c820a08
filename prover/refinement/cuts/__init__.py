"""Proves a deep function in small regions, between the values that both sides share."""
