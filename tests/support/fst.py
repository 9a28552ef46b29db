"""Reads the span of time and the signals' names from an FST file."""

import struct
from dataclasses import dataclass

HEADER, LZ4_HIERARCHY, TWICE_LZ4_HIERARCHY = 0, 6, 7
ATTRIBUTE, ATTRIBUTE_END, SCOPE, SCOPE_END = 252, 253, 254, 255


class Cursor:
    def __init__(self, data):
        self.data, self.at = data, 0

    def more(self):
        return self.at < len(self.data)

    def take(self, count):
        self.at += count
        return self.data[self.at - count : self.at]

    def byte(self):
        return self.take(1)[0]

    def text(self):
        return self.take(self.data.index(0, self.at) - self.at + 1)[:-1].decode()

    def varint(self):
        low = self.byte()
        return low if low < 128 else low - 128 + (self.varint() << 7)

    def lz4_length(self, nibble):
        length, last = nibble, 255 if nibble == 15 else 0
        while last == 255:
            last = self.byte()
            length += last
        return length


def unpack_lz4(packed):
    cursor, plain = Cursor(packed), bytearray()
    while True:
        token = cursor.byte()
        plain += cursor.take(cursor.lz4_length(token >> 4))
        if not cursor.more():
            return bytes(plain)
        distance = int.from_bytes(cursor.take(2), "little")
        for _ in range(cursor.lz4_length(token & 15) + 4):
            plain.append(plain[-distance])


def signal_names(hierarchy):
    cursor, scopes = Cursor(hierarchy), []
    while cursor.more():
        tag = cursor.byte()
        if tag == SCOPE:
            _, name, _ = cursor.byte(), cursor.text(), cursor.text()
            scopes.append(name)
        elif tag == SCOPE_END:
            scopes.pop()
        elif tag == ATTRIBUTE:
            cursor.take(2), cursor.text(), cursor.varint()
        elif tag != ATTRIBUTE_END:
            _, name, _, _ = cursor.byte(), cursor.text(), cursor.varint(), cursor.varint()
            yield ".".join([*scopes, name.split()[0]])


@dataclass
class Waves:
    first_time: int
    last_time: int
    signals: set


def read_waves(path):
    cursor, blocks = Cursor(path.read_bytes()), {}
    while cursor.more():
        kind, size = struct.unpack(">BQ", cursor.take(9))
        blocks[kind] = Cursor(cursor.take(size - 8))
    if block := blocks.get(TWICE_LZ4_HIERARCHY):
        block.take(8), block.varint()
        packed = unpack_lz4(block.data[block.at :])
    else:
        packed = blocks[LZ4_HIERARCHY].data[8:]
    return Waves(*struct.unpack(">QQ", blocks[HEADER].take(16)), set(signal_names(unpack_lz4(packed))))
