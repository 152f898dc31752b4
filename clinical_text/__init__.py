"""Clinical text without TensorFlow or Beam."""
