"""Target switching, after Campbell and Perez Vicente."""
