"""Pictures of a result, as arrays."""
