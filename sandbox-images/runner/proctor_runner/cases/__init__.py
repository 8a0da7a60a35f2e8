"""The cases runner."""
