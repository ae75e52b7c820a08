"""The arith, math and index dialects."""
