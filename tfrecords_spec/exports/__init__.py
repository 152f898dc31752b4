"""A hospital's own tables, long or wide: what their columns mean, and the events in them."""

from tfrecords_spec.exports.melting import shape_events
from tfrecords_spec.exports.roles import INPUT, ROLES
from tfrecords_spec.exports.shapes import Shape
from tfrecords_spec.exports.understanding import no_events, understand

__all__ = ["INPUT", "ROLES", "Shape", "no_events", "shape_events", "understand"]
