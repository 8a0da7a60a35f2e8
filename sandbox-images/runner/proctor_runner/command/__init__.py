"""The command runner."""
