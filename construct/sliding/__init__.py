"""Sliding units as a source of input bits for vote growth."""
