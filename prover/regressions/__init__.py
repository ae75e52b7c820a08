"""Findings on disk: their format, lit tests, reproducers, replay, and the pytest plugin."""
