"""libhexlane_semantics through ctypes, as a C caller sees it."""

import ctypes
import functools
import json
from ctypes import byref, c_int, c_longlong, c_void_p

from harness import PROGRAM, hexlane

FAULT, BAD_INPUT = 1, 2
Q0, EXTRACTED, M0 = 32, 36, 64
DATA_BYTES = 256
ENDS_PACKET = 1 << 53
LIBRARY = PROGRAM.parent / "libhexlane_semantics.so"


class SemanticsError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


@functools.cache
def library():
    loaded = ctypes.CDLL(str(LIBRARY))
    loaded.hexlane_message.restype = ctypes.c_char_p
    return loaded


@functools.cache
def tiny():
    return json.loads(hexlane("configs", "tiny", "--json").stdout)


def opcode(mnemonic):
    return tiny()["instructions"][mnemonic]["opcode"]


def encode(mnemonic, *fields, immediate=0):
    placed = sum(field << shift for field, shift in zip(fields, (44, 38, 32, 0), strict=False))
    return opcode(mnemonic) << 54 | placed | immediate & 0xFFFFFFFF


def call(name, *arguments):
    if status := getattr(library(), f"hexlane_{name}")(*arguments):
        raise SemanticsError(status, library().hexlane_message().decode())


class State:
    def __init__(self, config="tiny", settings=""):
        self.handle = c_void_p()
        call("create", str(config).encode(), settings.encode(), byref(self.handle))

    def __del__(self):
        library().hexlane_destroy(self.handle)

    def write(self, address, data):
        data = bytes(data)
        for at in range(0, len(data), DATA_BYTES):
            piece = data[at : at + DATA_BYTES]
            call("write_memory", self.handle, c_longlong(address + at), len(piece), piece)

    def read(self, address, size):
        data, buffer = b"", ctypes.create_string_buffer(DATA_BYTES)
        for at in range(0, size, DATA_BYTES):
            call("read_memory", self.handle, c_longlong(address + at), min(DATA_BYTES, size - at), buffer)
            data += buffer.raw
        return data[:size]

    def set(self, number, data):
        call("write_register", self.handle, number, bytes(data).ljust(DATA_BYTES, b"\0"))

    def get(self, number, size=DATA_BYTES):
        buffer = ctypes.create_string_buffer(b"\xaa" * DATA_BYTES, DATA_BYTES)
        call("read_register", self.handle, number, buffer)
        return buffer.raw[:size]

    def add(self, word, s=0, n=0):
        call("execute_vector", self.handle, c_longlong(word), c_longlong(s), c_longlong(n))

    def vector(self, word, s=0, n=0):
        self.add(word | ENDS_PACKET, s, n)

    def command(self, op, *values, selector=0):
        number = opcode(op) if isinstance(op, str) else op
        call("execute_command", self.handle, number, selector, *map(c_longlong, (*values, 0, 0, 0)[:3]))

    def get_write(self, index):
        address, size, buffer = c_longlong(), c_int(), ctypes.create_string_buffer(DATA_BYTES)
        call("get_write", self.handle, index, byref(address), byref(size), buffer)
        return address.value, buffer.raw[: size.value]

    def writes(self):
        count = c_int()
        call("count_writes", self.handle, byref(count))
        return [self.get_write(index) for index in range(count.value)]
