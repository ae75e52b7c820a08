"""Terms as SMT-LIB, and the solver that decides them."""
