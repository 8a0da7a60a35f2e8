"""NumPy's arrays and scalars, as a type code and raw bytes. NumPy is imported only when one arrives."""

from __future__ import annotations

import importlib
import math
import re
import sys
from typing import Any

from ..channel import VALUE_CHARACTERS, Unsupported

_PLAIN_DTYPE = re.compile(r"[<>|][biufcSUMm]\d{1,7}(\[\w{1,8}\])?")


def is_array(value: object) -> bool:
    kind = type(value)
    return kind.__name__ == "ndarray" and kind is getattr(sys.modules.get("numpy"), "ndarray", None)


def is_scalar(value: object) -> bool:
    return type(value).__module__ == "numpy" and isinstance(value, sys.modules["numpy"].generic)


def layout(array: Any) -> tuple[Any, ...]:
    if not _PLAIN_DTYPE.fullmatch(array.dtype.str):
        raise Unsupported(f"a NumPy value of dtype {array.dtype}")
    return (array.dtype.str, *array.shape)


def blank(form: tuple[Any, ...]) -> Any:
    code, *shape = form
    if not _PLAIN_DTYPE.fullmatch(code) or any(type(length) is not int for length in shape):
        raise ValueError("an array's layout is not a plain one")
    numpy = importlib.import_module("numpy")
    if math.prod(shape) * numpy.dtype(code).itemsize > VALUE_CHARACTERS:
        raise ValueError("an array is too large")
    return numpy.zeros(shape, code)


def fill(array: Any, items: list[Any]) -> None:
    (data,) = items
    if array.size:
        array[...] = sys.modules["numpy"].frombuffer(data, array.dtype).reshape(array.shape)


def split_scalar(value: Any) -> list[Any]:
    array = sys.modules["numpy"].asarray(value)
    return [layout(array), array.tobytes()]


def join_scalar(form: tuple[Any, ...], data: bytes) -> Any:
    array = blank(form[:1])
    fill(array, [data])
    return array[()]
