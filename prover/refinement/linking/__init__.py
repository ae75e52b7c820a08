"""Makes two functions stand alone, with one signature: no call, global, handle or unknown op is left in them."""
