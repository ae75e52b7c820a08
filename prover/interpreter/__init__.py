"""The concrete meaning of each op, in plain integers. It shares nothing with `semantics` but `ir`."""
