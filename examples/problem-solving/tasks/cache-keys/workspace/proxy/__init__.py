"""A caching proxy."""
