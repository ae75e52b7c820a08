"""Makes the program of a finding smaller."""
