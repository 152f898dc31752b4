"""Word vectors and the neural tagger. Only the tagger imports TensorFlow."""
