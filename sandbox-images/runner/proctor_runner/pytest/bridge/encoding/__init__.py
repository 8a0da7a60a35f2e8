"""The values that cross the bridge, and their form on the way."""
