"""Pairs on memory. Each has a BEFORE, an AFTER that is right, and one that is wrong in the way that its name says."""

from tests.refinement.memory_cases import bufferization, buffers, loops, views

CASES = views.CASES | buffers.CASES | bufferization.CASES | loops.CASES
