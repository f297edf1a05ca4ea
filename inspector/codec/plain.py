"""Values as plain Python data that is also valid JSON."""

import math
from typing import Any

from inspector.codec.value import Fields, Items, Opaque, Scalar, Value
from inspector.support.cancel import stop_if_cancelled

TYPE_KEY = "$type"


def to_plain(value: Value) -> Any:
    shape = value.open()
    if isinstance(shape, Scalar):
        primitive = shape.value
        if isinstance(primitive, float) and not math.isfinite(primitive):
            return "NaN" if math.isnan(primitive) else "Infinity" if primitive > 0 else "-Infinity"
        return primitive
    if isinstance(shape, Items):
        stop_if_cancelled()
        return [to_plain(item) for item in shape.items]
    if isinstance(shape, Fields):
        fields = {name: to_plain(field) for name, field in shape.fields.items()}
        return fields if shape.type_name is None else {TYPE_KEY: shape.type_name, **fields}
    return _label(shape, value)


def _label(shape: Opaque, value: Value) -> dict[str, Any]:
    # The digest tells two labels of one size apart.
    label = {TYPE_KEY: shape.type_name, **shape.details, "size": len(shape.data), "digest": value.digest[:8].hex()}
    return label if shape.reason is None else {**label, "reason": shape.reason}
