"""Reading tables, and turning their cells into the integers that the port carries."""
