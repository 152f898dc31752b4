"""One schema behind the writer, the reader and the tf.data feature spec of a tf.train.Example record."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory


def _message_classes() -> list[Any]:
    """The part of tf.train.Example that a lake uses, declared here so that workers need no TensorFlow."""
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")

    def declare(name: str, *fields: dict[str, Any]) -> None:
        file.message_type.add(name=name, field=[field(number=n, **f) for n, f in enumerate(fields, 1)])

    declare("BytesList", {"name": "value", "type": field.TYPE_BYTES, "label": field.LABEL_REPEATED})
    declare("Feature", {"name": "bytes_list", "type_name": "BytesList"})
    declare("Entry", {"name": "key", "type": field.TYPE_STRING}, {"name": "value", "type_name": "Feature"})
    declare("Features", {"name": "feature", "type_name": "Entry", "label": field.LABEL_REPEATED})
    declare("Example", {"name": "features", "type_name": "Features"})
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in ("Example", "BytesList")]


_Example, BytesList = _message_classes()

STRINGS = "string"


@dataclass(frozen=True)
class RecordSchema:
    """Each feature is a list of UTF-8 strings (STRINGS), or one packed little-endian array of a NumPy type."""

    features: Mapping[str, str]

    def encode(self, columns: Mapping[str, Any]) -> bytes:
        example = _Example()
        for name, dtype in self.features.items():
            column = columns[name]
            values = map(str.encode, column) if dtype == STRINGS else [np.asarray(column, dtype).tobytes()]
            example.features.feature.add(key=name).value.bytes_list.value.extend(values)
        return example.SerializeToString()

    def decode(self, record: bytes) -> dict[str, Any]:
        stored = {entry.key: entry.value.bytes_list.value for entry in _Example.FromString(record).features.feature}
        return {
            name: list(map(bytes.decode, stored.get(name, ())))
            if dtype == STRINGS
            else np.frombuffer(stored[name][0], dtype)
            for name, dtype in self.features.items()
        }

    def feature_spec(self) -> dict[str, Any]:
        """For tf.io.parse_single_example. Packed arrays still need tf.io.decode_raw, which `parse` adds."""
        import tensorflow as tf

        return {
            name: tf.io.RaggedFeature(tf.string) if dtype == STRINGS else tf.io.FixedLenFeature([], tf.string)
            for name, dtype in self.features.items()
        }

    def parse(self, record: Any) -> dict[str, Any]:
        """A function for tf.data.TFRecordDataset(...).map."""
        import tensorflow as tf

        parsed = tf.io.parse_single_example(record, self.feature_spec())
        return {
            name: parsed[name] if dtype == STRINGS else tf.io.decode_raw(parsed[name], tf.as_dtype(dtype))
            for name, dtype in self.features.items()
        }
