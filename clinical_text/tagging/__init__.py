"""Taggers that learn from annotated documents, and what they share."""
