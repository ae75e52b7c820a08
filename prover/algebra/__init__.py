"""Polynomials, conditions, ranges and division: what is settled before the solver is asked."""
