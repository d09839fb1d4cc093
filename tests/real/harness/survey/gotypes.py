"""Reads the types that a Go program keeps for reflection, which is what its decoders go by.

The layout is that of `internal/abi` for 64 bits, from Go 1.19 on.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

KINDS = (
    *("invalid", "bool", "int", "int8", "int16", "int32", "int64", "uint", "uint8", "uint16"),
    *("uint32", "uint64", "uintptr", "float32", "float64", "complex64", "complex128", "array"),
    *("chan", "func", "interface", "map", "pointer", "slice", "string", "struct", "unsafe"),
)
# Offsets in a type's descriptor.
FLAGS, KIND, NAME, INNER, FIELDS, STRUCT_PACKAGE = 20, 23, 40, 48, 56, 80
HAS_PACKAGE = 1
FIELD_BYTES = 24
# The flags of a name.
EXPORTED, TAGGED, EMBEDDED = 1, 2, 8
LOADED_SEGMENT, RELOCATION_SECTION, RELATIVE_RELOCATION = 1, 4, 8


@dataclass(frozen=True)
class Field:
    name: str
    tags: dict[str, str]
    is_embedded: bool
    type: "Type"


def _image(elf: bytes) -> bytearray:
    """The program as it is in memory, loaded at address 0."""
    segments_at, sections_at = struct.unpack_from("<QQ", elf, 32)
    segment_size, segments, section_size, sections = struct.unpack_from("<4H", elf, 54)
    image = bytearray()
    for index in range(segments):
        header = struct.unpack_from("<IIQQQQ", elf, segments_at + index * segment_size)
        kind, _, offset, address, _, size = header
        if kind == LOADED_SEGMENT:
            image += bytes(address - len(image)) + elf[offset : offset + size]
    for index in range(sections):
        header = struct.unpack_from("<IIQQQQ", elf, sections_at + index * section_size)
        _, kind, _, _, offset, size = header
        if kind == RELOCATION_SECTION:
            for address, how, value in struct.iter_unpack("<QQQ", elf[offset : offset + size]):
                if how == RELATIVE_RELOCATION:
                    struct.pack_into("<Q", image, address, value)
    return image


class Program:
    def __init__(self, path: Path) -> None:
        self.image = _image(path.read_bytes())
        self._names_at = self._find_names()

    def number(self, address: int, size: int = 8) -> int:
        return int.from_bytes(self.image[address : address + size], "little")

    def _occurrences(self, needle: bytes, start: int = 0) -> Iterator[int]:
        while (start := self.image.find(needle, start + 1)) > 0:
            yield start

    def _addresses_of_name(self, name: str) -> list[int]:
        return [at - 1 for at in self._occurrences(bytes([len(name)]) + name.encode())]

    def _find_names(self) -> int:
        """Types give their names as offsets. A struct that every program has tells from where."""
        (known_name,) = self._addresses_of_name("*runtime.TypeAssertionError")
        for last_field in self._addresses_of_name("missingMethod"):
            for pointer in self._occurrences(struct.pack("<Q", last_field)):
                fields = pointer - 3 * FIELD_BYTES
                for slot in self._occurrences(struct.pack("<Q", fields)):
                    if Type(self, slot - FIELDS).is_named_struct():
                        return known_name - self.number(slot - FIELDS + NAME, 4)
        raise ValueError("not a Go program of a known layout")

    def text(self, address: int) -> tuple[str, int]:
        """The text that follows its length there, and where it ends."""
        length, shift = 0, 0
        while True:
            byte = self.image[address]
            length |= (byte & 0x7F) << shift
            address, shift = address + 1, shift + 7
            if byte < 0x80:
                return self.image[address : address + length].decode(), address + length

    def name(self, offset_at: int) -> str:
        return self.text(self._names_at + self.number(offset_at, 4) + 1)[0]

    def structs(self, pattern: str) -> Iterator["Type"]:
        """The named structs that match, such as `v1\\.Policy`."""
        wanted = re.compile(rb"\*" + pattern.encode())
        for found in wanted.finditer(self.image, self._names_at):
            # A byte of flags and a byte of length come before a name.
            start = found.start()
            if not wanted.fullmatch(self.image, start, start + self.image[start - 1]):
                continue
            offset = struct.pack("<I", start - 2 - self._names_at)
            for at in self._occurrences(offset, self._names_at):
                candidate = Type(self, at - NAME)
                if candidate.is_named_struct():
                    yield candidate


@dataclass(frozen=True)
class Type:
    program: Program
    address: int

    def is_named_struct(self) -> bool:
        number = self.program.number
        return (
            number(self.address + KIND, 1) & 31 == KINDS.index("struct")
            and number(self.address + FLAGS, 1) & HAS_PACKAGE != 0
            and number(self.address + FIELDS) == self.address + STRUCT_PACKAGE + 16
        )

    @property
    def kind(self) -> str:
        return KINDS[self.program.number(self.address + KIND, 1) & 31]

    @property
    def name(self) -> str:
        """Such as `v1.Policy`."""
        return self.program.name(self.address + NAME).removeprefix("*")

    @property
    def package(self) -> str:
        """A named struct's import path."""
        return self.program.name(self.address + STRUCT_PACKAGE)

    @property
    def element(self) -> "Type":
        """What a pointer points to, or a slice or a map holds."""
        offset = INNER + 8 if self.kind == "map" else INNER
        return Type(self.program, self.program.number(self.address + offset))

    def fields(self) -> Iterator[Field]:
        """A struct's exported fields."""
        program = self.program
        first = program.number(self.address + FIELDS)
        for index in range(program.number(self.address + FIELDS + 8)):
            name_at = program.number(first + index * FIELD_BYTES)
            flags = program.image[name_at]
            name, end = program.text(name_at + 1)
            tags = program.text(end)[0] if flags & TAGGED else ""
            if flags & (EXPORTED | EMBEDDED):
                of_field = Type(program, program.number(first + index * FIELD_BYTES + 8))
                by_name = dict(re.findall(r'(\w+):"([^"]*)"', tags))
                yield Field(name, by_name, flags & EMBEDDED != 0, of_field)
