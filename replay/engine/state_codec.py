"""Serializes the state of the analyzers as data only: decoding imports and calls nothing by name.

The state is a graph of primitives, containers, arrays, frames and instances of allowed classes.
Shared and cyclic references to mutable objects are preserved. Any other object, such as a polars
expression or a function, is stored as an index into the equal objects of a newly built state.
"""

import sys
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from io import BytesIO
from typing import Any

import msgspec
import numpy as np
import polars as pl

from analytics.query.rules import Rule

_ALLOWED_PACKAGE = "analytics."
_PRIMITIVES = frozenset({type(None), bool, int, float, str, bytes})
_CONTAINERS: dict[str, Any] = {
    cls.__name__: cls for cls in (list, set, deque, dict, Counter, defaultdict, tuple, frozenset)
}
_DEFAULT_FACTORIES: dict[str, Any] = _CONTAINERS | {"int": int, "float": float}


class StateCodec:
    """`initial_state` supplies the constants. `extra_classes` are allowed besides `analytics`."""

    def __init__(self, initial_state: object, extra_classes: Iterable[type] = ()) -> None:
        self._extra_classes = {_format_class_name(cls): cls for cls in extra_classes}
        self._constants: list[object] = []
        _Encoder(self._find_class, self._add_constant, lambda _: None).encode_value(initial_state)

    def encode_state(self, state: object, write_record: Callable[[bytes], None]) -> None:
        """Raises `TypeError` if `state` has an object that cannot be stored."""
        graph = _Encoder(self._find_class, self._find_constant, write_record).encode_value(state)
        write_record(msgspec.msgpack.encode(graph))

    def decode_state(self, records: Sequence[bytes]) -> Any:
        """Raises `ValueError` for a class that is not allowed."""
        decoder = _Decoder(self._find_class, self._constants, records)
        return decoder.decode_value(msgspec.msgpack.decode(records[-1]))

    def _find_class(self, name: str) -> Any:
        module_name, _, class_name = name.partition(":")
        cls = self._extra_classes.get(name)
        if module_name.startswith(_ALLOWED_PACKAGE) and module_name in sys.modules:
            cls = vars(sys.modules[module_name]).get(class_name)
        is_defined_there = isinstance(cls, type) and _format_class_name(cls) == name
        # A rule is a constant, because its targets can contain tokens.
        return cls if is_defined_there and cls is not Rule else None

    def _add_constant(self, value: object) -> int:
        self._constants.append(value)
        return len(self._constants) - 1

    def _find_constant(self, value: Any) -> int:
        is_equal: Any = value.meta.eq if isinstance(value, pl.Expr) else value.__eq__
        for index, constant in enumerate(self._constants):
            if type(constant) is type(value) and is_equal(constant) is True:
                return index
        raise TypeError(f"cannot store a {type(value).__name__} that is not in the initial state")


class _Encoder:
    """A node is a primitive, or a list that starts with a tag."""

    def __init__(
        self,
        find_class: Callable[[str], Any],
        get_constant_index: Callable[[object], int],
        write_record: Callable[[bytes], None],
    ) -> None:
        self._find_class, self._get_constant_index = find_class, get_constant_index
        self._write_record, self._record_count = write_record, 0
        self._seen: dict[int, object] = {}  # by `id`; the reference prevents the reuse of an id

    def encode_value(self, value: Any) -> object:
        cls = type(value)
        if cls in _PRIMITIVES or (cls is datetime and value.utcoffset() == timedelta()):
            return value
        if cls in (tuple, frozenset):
            return [cls.__name__, None, None, self._encode_items(value)]
        if id(value) in self._seen:
            return ["reference", id(value)]
        self._seen[id(value)] = value
        return self._encode_object(value, cls, id(value))

    def _encode_object(self, value: Any, cls: type, key: int) -> list[object]:
        if _CONTAINERS.get(cls.__name__) is cls:
            parameter = value.maxlen if cls is deque else None
            if cls is defaultdict:
                parameter = getattr(value.default_factory, "__name__", None)
                if parameter not in _DEFAULT_FACTORIES:
                    raise TypeError(f"cannot store a defaultdict of {parameter}")
            items = [*value, *value.values()] if isinstance(value, dict) else value
            return [cls.__name__, key, parameter, self._encode_items(items)]
        if cls in (pl.DataFrame, pl.Series):
            frame = value.to_frame() if cls is pl.Series else value
            stream = frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
            return ["frame", key, cls is pl.Series, self._add_record(stream)]
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            np.save(stream := BytesIO(), value, allow_pickle=False)
            return ["array", key, isinstance(value, np.generic), self._add_record(stream)]
        if self._find_class(name := _format_class_name(cls)) is not cls:
            return ["constant", key, None, self._get_constant_index(value)]
        if isinstance(value, tuple | msgspec.Struct):
            fields = value if isinstance(value, tuple) else msgspec.structs.astuple(value)
            return ["record", key, name, self._encode_items(fields)]
        state = object.__getstate__(value) or {}  # a pair if the class has `__slots__`
        parts = state if isinstance(state, tuple) else (state,)
        attributes = {k: self.encode_value(v) for part in parts for k, v in (part or {}).items()}
        return ["instance", key, name, attributes]

    def _encode_items(self, items: Iterable[object]) -> list[object]:
        return [item if type(item) in _PRIMITIVES else self.encode_value(item) for item in items]

    def _add_record(self, stream: BytesIO) -> int:
        self._write_record(stream.getvalue())
        self._record_count += 1
        return self._record_count - 1


class _Decoder:
    def __init__(
        self,
        find_class: Callable[[str], Any],
        constants: Sequence[object],
        records: Sequence[bytes],
    ) -> None:
        self._find_class, self._constants, self._records = find_class, constants, records
        self._objects: dict[int | None, Any] = {}

    def decode_value(self, node: Any) -> Any:
        match node:
            case ["reference", key]:
                return self._objects[key]
            case [tag, key, parameter, content]:
                value = self._objects[key] = self._decode_object(tag, key, parameter, content)
                return value
        return node

    def _decode_object(self, tag: str, key: int | None, parameter: Any, content: Any) -> Any:
        match tag:
            case "constant":
                return self._constants[content]
            case "frame":
                frame = pl.read_ipc_stream(self._records[content])
                return frame.to_series() if parameter else frame
            case "array":
                array = np.load(BytesIO(self._records[content]), allow_pickle=False)
                return array[()] if parameter else array
            case "tuple" | "frozenset":
                return _CONTAINERS[tag](self._decode_items(content))
            case "record" | "instance":
                return self._decode_instance(key, parameter, content)
        return self._decode_container(tag, key, parameter, content)

    def _decode_instance(self, key: int | None, class_name: str, content: Any) -> Any:
        if (cls := self._find_class(class_name)) is None:
            raise ValueError(f"class {class_name!r} is not allowed in a checkpoint")
        if issubclass(cls, tuple):
            return tuple.__new__(cls, self._decode_items(content))
        if issubclass(cls, msgspec.Struct):
            return cls(**dict(zip(cls.__struct_fields__, self._decode_items(content), strict=True)))
        instance = self._objects[key] = object.__new__(cls)
        for name, node in content.items():
            object.__setattr__(instance, name, self.decode_value(node))
        return instance

    def _decode_container(self, tag: str, key: int | None, parameter: Any, content: Any) -> Any:
        container = deque(maxlen=parameter) if tag == "deque" else _CONTAINERS[tag]()
        self._objects[key] = container  # before its items, which may refer to it
        items = self._decode_items(content)
        if isinstance(container, defaultdict):
            container.default_factory = _DEFAULT_FACTORIES[parameter]
        if isinstance(container, dict):
            key_count = len(items) // 2
            dict.update(container, zip(items[:key_count], items[key_count:], strict=True))
        elif isinstance(container, set):
            container.update(items)
        else:
            container.extend(items)
        return container

    def _decode_items(self, nodes: list[Any]) -> list[Any]:
        return [self.decode_value(node) if type(node) is list else node for node in nodes]


def _format_class_name(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"
