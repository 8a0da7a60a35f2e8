"""The cargo runner."""
