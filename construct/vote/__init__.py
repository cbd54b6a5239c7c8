"""Vote growth: sparse units that vote for classes, grown and refitted under an area budget."""
