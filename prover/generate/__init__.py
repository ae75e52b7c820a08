"""Programs that are drawn from the op descriptions, and the edits that vary and shrink them."""
