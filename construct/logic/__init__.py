"""A model laid out as lookup tables: what the area estimate counts and the circuit is built from."""
