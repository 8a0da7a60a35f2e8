"""The tuples, sets and complex numbers that MBPP+'s JSON cannot hold, by problem."""

from __future__ import annotations

from typing import Any, Callable

Convert = Callable[[Any], Any]


def each(convert: Convert, into: Convert = list) -> Convert:
    return lambda items: into(map(convert, items))


def leading(*converters: Convert) -> Convert:
    """Converts the first arguments, and keeps the rest."""
    return lambda items: [convert(item) for convert, item in zip(converters, items)] + items[len(converters) :]


class ExactComplex(complex):
    """Python's own spelling loses the sign of a zero when it is read back, and a number's phase depends on that."""

    def __repr__(self) -> str:
        return f"complex({self.real!r}, {self.imag!r})"


def same(value: Any) -> Any:
    return value


def tuple_if_list(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def all_tuples(value: Any) -> Any:
    return tuple(map(all_tuples, value)) if isinstance(value, list) else value


def set_or_empty_dict(value: Any) -> Any:
    return set(value) if isinstance(value, list) and value else {}


_PROBLEMS: list[tuple[Convert, str]] = [
    (each(tuple), "2 116 132 143 222 261 273 394 399 421 424 429 470 560 579 596 616 630 726 740 744 809"),
    (each(each(tuple)), "63 64 70 94 120 237 272 299 400 409 417 438 473 614 780"),
    (each(each(tuple, tuple)), "259 401 445"),
    (leading(tuple), "250 307 405 446 617 720 763 808"),
    (leading(same, tuple), "106 750"),
    (leading(each(tuple)), "75 413 444 753"),
    (leading(each(tuple_if_list, tuple)), "278"),
    (leading(each(set_or_empty_dict)), "115"),
    (leading(lambda pairs: {key: tuple(value) for key, value in pairs.items()}), "722"),
    (leading(float, ExactComplex), "124"),
    (leading(ExactComplex), "252"),
    (all_tuples, "580 615 791"),
]
CONVERTERS = {f"Mbpp/{number}": convert for convert, listed in _PROBLEMS for number in listed.split()}
