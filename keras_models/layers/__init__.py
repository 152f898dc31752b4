"""Keras layers: the event embedding, the gated cells and the loop that runs them."""
