"""Layers, models, training and prediction."""
