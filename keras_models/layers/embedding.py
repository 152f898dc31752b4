"""Event type embedding and attribute encoding."""

from typing import Any

import keras
from keras import ops

from keras_models.layers.operands import Kind, Operand, Operands, Tensor, Tensors, gathered


def encode(given: Tensors) -> Tensor:
    """Equation 2: x = s + V_c value_c + tanh(V_n value_n)."""
    x = sum((row for name, row in sorted(given.items()) if name.startswith("category")), given["type"])
    terms = [given[name] * given[f"amount_{name}"] for name in sorted(given) if name.startswith("value")]
    return x + ops.tanh(sum(terms[1:], terms[0]))


@keras.saving.register_keras_serializable("hetev")
class EventEmbedding(keras.layers.Layer):
    """Equations 1 and 2.

    Call arguments:
        events: `type`, of shape `(batch, length)`, and `category` and `value`, which have one more axis for their
            slots. Category 0 and a value of NaN stand for none.

    With `magnitudes`, the size of the first value is one more numeric attribute: both extremes tend to be bad.
    """

    def __init__(
        self,
        types: int,
        categories: int,
        category_slots: int,
        value_slots: int,
        dim: int,
        magnitudes: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.types, self.categories, self.dim = types, categories, dim
        self.category_slots, self.value_slots, self.magnitudes = category_slots, value_slots, magnitudes
        normal = keras.initializers.RandomNormal
        self.type_vectors = self.add_weight((types, dim), normal(0, 0.3), name="type_vectors")
        self.category_vectors = self.add_weight((categories - 1, dim), normal(0, 0.1), name="category_vectors")
        self.value_vectors = self.add_weight(
            (value_slots + magnitudes, types, dim), normal(0, 0.3), name="value_vectors"
        )
        self.built = True

    def operands(self, events: Tensors) -> Operands:
        """What `encode` reads."""
        operands = {"type": Operand(Kind.LOOKUP, self.type_vectors, events["type"])}
        categories = ops.pad(self.category_vectors, [[1, 0], [0, 0]])
        for slot in range(self.category_slots):
            operands[f"category_{slot}"] = Operand(Kind.LOOKUP, categories, events["category"][..., slot])
        values = [events["value"][..., slot] for slot in range(self.value_slots)]
        values += [ops.abs(values[0])] if self.magnitudes else []
        for slot, (table, value) in enumerate(zip(ops.unstack(self.value_vectors), values, strict=True)):
            operands[f"value_{slot}"] = Operand(Kind.LOOKUP, table, events["type"])
            operands[f"amount_value_{slot}"] = Operand(Kind.SCALAR, ops.where(ops.isnan(value), 0.0, value))
        return operands

    def call(self, events: Tensors) -> Tensor:
        return encode(gathered(self.operands(events)))

    def get_config(self) -> dict[str, Any]:
        names = ("types", "categories", "category_slots", "value_slots", "dim", "magnitudes")
        return super().get_config() | {name: getattr(self, name) for name in names}
