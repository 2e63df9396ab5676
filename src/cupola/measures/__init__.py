"""Clinical measurements and rules, from outlines alone."""
