"""A person's outlines: bent by pins or drawn, and then measured and weighed."""
