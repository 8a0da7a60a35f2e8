"""Local objects and classes that stand for the other side's."""

from __future__ import annotations

import collections.abc
import dataclasses
import inspect
import re
import types
from typing import TYPE_CHECKING, Any, Callable, NamedTuple

from . import awaiting
from .encoding import catalog, containers
from .encoding.catalog import DESCRIPTIVE, SPECIALS, is_special

if TYPE_CHECKING:
    from .peer import Peer

# Types that cannot be subclassed, but that `isinstance` accepts from `__class__`.
_DISGUISES = {"generator": types.GeneratorType, "async_generator": types.AsyncGeneratorType, "Match": re.Match}
_LOCAL_TO_ERRORS = ("args", "with_traceback", "add_note")
_CHANGERS = catalog.IN_PLACE | {"__setitem__", "__delitem__"}
_STANDARD = ("builtins", "collections", "collections.abc", "enum", "typing", "abc")


class Shape(NamedTuple):
    peer: Peer
    # The built-in value or container whose contents an instance holds.
    base: Any
    # The special methods that the class has beyond its base's, and those that do not come from the standard library.
    specials: frozenset[str]
    own: frozenset[str]


def shape_of(value: object) -> Shape:
    shape: Shape = type(value).__shape__  # type: ignore[attr-defined]
    return shape


def is_stand_in(value: object) -> bool:
    return type(value) is StandInClass or type(type(value)) is StandInClass


def _stays_local(name: str) -> bool:
    """pytest looks for fixtures and marks under these names."""
    return name not in DESCRIPTIVE if is_special(name) else name.startswith(("_pytest", "pytestmark"))


class StandInClass(type):
    __shape__: Shape

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **_: Any) -> Any:
        if "__shape__" not in namespace:
            parent = next(base for base in bases if isinstance(base, StandInClass))
            parent.__shape__.peer.lacks(f"a subclass of {parent.__name__}")
        return super().__new__(cls, name, bases, namespace)

    def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
        return cls.__shape__.peer.call(cls, args, kwargs)

    def __getattr__(cls, name: str) -> Any:
        if _stays_local(name) or cls is StandIn:
            raise AttributeError(name)
        return cls.__shape__.peer.request("getattr", cls, name)

    def __setattr__(cls, name: str, value: object) -> None:
        cls.__shape__.peer.request("setattr", cls, name, value)

    def __delattr__(cls, name: str) -> None:
        cls.__shape__.peer.request("delattr", cls, name)

    def __dir__(cls) -> Any:
        return cls.__shape__.peer.request("dir", cls)

    def __iter__(cls) -> Any:
        return iter(cls.__shape__.peer.request("members", cls))

    def __reversed__(cls) -> Any:
        return reversed(list(cls))

    def __len__(cls) -> int:
        return len(cls.__shape__.peer.request("members", cls))

    def __bool__(cls) -> bool:
        return True

    def __getitem__(cls, key: object) -> Any:
        return cls.__shape__.peer.request("item", cls, key)

    def __instancecheck__(cls, value: object) -> bool:
        if type.__subclasscheck__(cls, type(value)):
            return True
        return cls is not StandIn and is_stand_in(value) and cls.__shape__.peer.request("is_a", value, cls) is True

    @property  # type: ignore[misc]
    def __dict__(cls) -> Any:  # type: ignore[override]
        """`mock.patch` and `monkeypatch` look here for what to put back."""
        return {} if cls is StandIn else cls.__shape__.peer.request("vars", cls)


class StandIn(metaclass=StandInClass):
    __slots__ = ()
    __shape__ = None

    def __getattribute__(self, name: str) -> Any:
        shape = shape_of(self)
        if name == "__dict__":
            return shape.peer.request("vars", self)
        if name == "__signature__" and callable(self):
            return _signature(shape.peer.request("signature", self))
        if _stays_local(name) or (name in _LOCAL_TO_ERRORS and issubclass(type(self), Exception)):
            return object.__getattribute__(self, name)
        return shape.peer.attribute(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        if is_special(name) and name not in DESCRIPTIVE:
            object.__setattr__(self, name, value)
        else:
            shape_of(self).peer.assign(self, name, value)

    def __delattr__(self, name: str) -> None:
        shape_of(self).peer.request("delattr", self, name)

    def __dir__(self) -> Any:
        return shape_of(self).peer.request("dir", self)

    def __copy__(self) -> Any:
        return shape_of(self).peer.request("copy", self, False)

    def __deepcopy__(self, memo: object) -> Any:
        return shape_of(self).peer.request("copy", self, True)

    def __reduce_ex__(self, protocol: object) -> Any:
        shape_of(self).peer.lacks(f"pickling a {type(self).__name__}")


def describe(kind: type) -> list[Any]:
    """The arguments of `make_class`, after the peer."""
    base = catalog.base_of(kind)
    plain = (base or object).__mro__
    holders = {name: holder for holder in reversed(kind.__mro__) for name in vars(holder)}
    added = {name: holder for name, holder in holders.items() if holder not in plain}
    specials = [name for name, holder in added.items() if name in SPECIALS and vars(holder)[name] is not None]
    if "__missing__" in holders:
        specials.append("__getitem__")
    own = [name for name, holder in added.items() if holder.__module__ not in _STANDARD]
    traits = [name for name in catalog.COLLECTIONS if issubclass(kind, getattr(collections.abc, name))]
    traits += [name for name, disguise in _DISGUISES.items() if kind is disguise]
    traits += ["unhashable"] if kind.__hash__ is None else []
    fields = tuple((f.name, f.init) for f in dataclasses.fields(kind)) if dataclasses.is_dataclass(kind) else None
    doc = kind.__doc__ if isinstance(kind.__doc__, str) else None
    names = kind.__name__, kind.__qualname__, str(kind.__module__), doc
    return [names, base and base.__name__, " ".join(specials), " ".join(own), " ".join(traits), fields]


def make_class(peer: Peer, description: list[Any], parents: list[Any]) -> type:
    (name, qualname, module, doc), base_name, special_names, own, traits, fields = description
    if type(module) is not str or not (doc is None or type(doc) is str):
        raise ValueError("a class is described wrongly")
    base = None if base_name is None else catalog.BASES[base_name]
    specials = SPECIALS.intersection(str.split(special_names))
    traits = str.split(traits)
    namespace: dict[str, Any] = {"__qualname__": qualname, "__module__": module, "__doc__": doc}
    namespace["__shape__"] = Shape(peer, base, specials, frozenset(str.split(own)))
    namespace.update({special: getattr(base, special) for special in SPECIALS if base and hasattr(base, special)})
    forwarded = specials | {"__repr__"} if base is None else specials
    if base in containers.BASES:
        forwarded |= _CHANGERS.intersection(namespace)
    namespace.update({special: _FORWARDERS[special] for special in forwarded})
    if "unhashable" in traits:
        namespace["__hash__"] = None
    elif "__hash__" not in namespace:
        namespace["__hash__"] = object.__hash__
    for trait in _DISGUISES.keys() & traits:
        namespace["__class__"] = _DISGUISES[trait]
    if fields is not None:
        namespace["__dataclass_fields__"] = {field: _field(field, init) for field, init in fields}

    bases: list[type] = [parent for parent in parents if type(parent) is StandInClass] or [StandIn]
    real = [p for p in parents if type(p) is type and issubclass(p, Exception) and catalog.name_of(p)]
    bases += [extra for extra in (*real, base) if extra and not any(issubclass(known, extra) for known in bases)]
    kind: type = StandInClass(name, tuple(bases), namespace)
    for trait in catalog.COLLECTIONS:
        if trait in traits and base is None:
            getattr(collections.abc, trait).register(kind)
    return kind


def _field(name: str, init: bool) -> Any:
    field: Any = dataclasses.field(init=init is True)
    field.name = str.__str__(name)
    field._field_type = vars(dataclasses)["_FIELD"]
    return field


def _signature(parameters: Any) -> inspect.Signature:
    empty = inspect.Parameter.empty
    return inspect.Signature(
        [inspect.Parameter(name, kind, default=(*default, empty)[0]) for name, kind, *default in parameters]
    )


def _forwarder(name: str) -> Callable[..., Any]:
    return lambda self, *args: shape_of(self).peer.special(self, name, args)


def _call(self: object, /, *args: Any, **kwargs: Any) -> Any:
    return shape_of(self).peer.call(self, args, kwargs)


def _bind(self: Any, instance: object, owner: object = None) -> Any:
    if instance is None or type(self).__name__ != "function":
        return self
    return types.MethodType(self, instance)


_FORWARDERS: dict[str, Callable[..., Any]] = {
    **{name: _forwarder(name) for name in SPECIALS},
    "__call__": _call,
    "__get__": _bind,
    "__await__": lambda self: awaiting.wait_for(shape_of(self).peer, self).__await__(),
    "__exit__": lambda self, _kind, error, _trace: shape_of(self).peer.leave(self, error),
    "__aexit__": lambda self, _kind, error, _trace: shape_of(self).peer.leave_later(self, error),
}
