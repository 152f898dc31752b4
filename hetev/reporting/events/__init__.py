"""The report's sections on event models and their ablations."""
