"""The `popgate` command."""
