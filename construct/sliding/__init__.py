"""Sliding units under vote growth. The modules here serve any scan, and each kind of scan has a folder."""
