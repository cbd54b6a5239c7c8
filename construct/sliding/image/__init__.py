"""What is particular to images: their tests, patches and warps, and the choice among them."""
