"""What every trainer takes and gives."""
