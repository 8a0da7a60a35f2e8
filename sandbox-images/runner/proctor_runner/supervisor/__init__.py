"""Process 1 of a container: takes runs, holds them to their limits, and cleans up between them."""
