"""What is particular to time: a signal's tests, delay lines and noise, and the choice of its stride."""
