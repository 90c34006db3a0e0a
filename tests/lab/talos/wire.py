"""Just enough protobuf: a message is a dict from field numbers to values."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Union

Value = Union[int, str, bytes, "Message", Sequence["Value"]]
Message = Mapping[int, Value]


def _varint(number: int) -> bytes:
    return bytes([number & 0x7F | 0x80]) + _varint(number >> 7) if number > 0x7F else bytes([number])


def _field(number: int, value: Value) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, str):
        return _field(number, value.encode())
    if isinstance(value, bytes):
        return _varint(number << 3 | 2) + _varint(len(value)) + value
    if isinstance(value, Mapping):
        return _field(number, encode(value))
    return b"".join(_field(number, item) for item in value)


def encode(message: Message) -> bytes:
    return b"".join(_field(number, value) for number, value in message.items())


class Fields:
    """A decoded message."""

    def __init__(self, data: bytes) -> None:
        self.numbers: dict[int, int] = {}
        self.texts: dict[int, bytes] = {}
        self.repeated: dict[int, list[bytes]] = defaultdict(list)
        self._data, self._at = data, 0
        while self._at < len(data):
            tag, value = self._varint(), self._varint()
            if tag & 7 == 2:
                self.texts[tag >> 3] = data[self._at : self._at + value]
                self.repeated[tag >> 3].append(self.texts[tag >> 3])
                self._at += value
            else:
                self.numbers[tag >> 3] = value

    def _varint(self) -> int:
        byte = self._data[self._at]
        self._at += 1
        return byte & 0x7F | (self._varint() << 7 if byte & 0x80 else 0)

    def text(self, number: int) -> str:
        return self.texts.get(number, b"").decode()
