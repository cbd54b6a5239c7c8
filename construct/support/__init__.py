"""What several rooms need: errors, files, caches, threads, wording, and vector and bit kernels."""
