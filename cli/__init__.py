"""The hetev command."""
