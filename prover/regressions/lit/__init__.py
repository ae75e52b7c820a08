"""Writes the lit tests of a finding."""
