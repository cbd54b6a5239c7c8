"""From a table of samples to windows."""
