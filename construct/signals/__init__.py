"""Signals: cutting recordings into windows, and sliding units as a source of input bits for vote growth."""
