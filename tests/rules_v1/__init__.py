"""Rule files as the first release had them. They must keep working, so do not edit them."""
