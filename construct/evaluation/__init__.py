"""A model's answers, and measures of them."""
