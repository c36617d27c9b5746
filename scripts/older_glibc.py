"""Lets the programs and libraries in a folder load with Debian 12's C library.

Usage: older_glibc.py FOLDER

What is built against glibc 2.38 or later asks for `__isoc23_strtol` in place of `strtol`, for a
newer `fmod`, and so on. The older functions differ only in corners, such as reading "0b1" as
binary. So each such import is pointed at the older function. No code is changed. An import that
has no older form stays undefined, which `ldd -r` shows.
"""

import mmap
import re
import struct
import sys
from pathlib import Path
from typing import NamedTuple

NEWEST = (2, 36)
# These two take the size of their buffer as one more argument, which the older ones ignore.
NEWER_NAME = re.compile(rb"__isoc23_(\w+)|__(inet_ntop|inet_pton)_chk")
SHT_DYNSYM = 11
SHT_GNU_VERNEED = 0x6FFFFFFE
SHT_GNU_VERSYM = 0x6FFFFFFF
SYMBOL_BYTES = 24
UNVERSIONED = 1


class Section(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


def is_too_new(version: bytes) -> bool:
    numbered = re.fullmatch(rb"GLIBC_(\d+)\.(\d+)[.\d]*", version)
    if numbered:
        return (int(numbered[1]), int(numbered[2])) > NEWEST
    return version.startswith(b"GLIBC_ABI_") and version != b"GLIBC_ABI_DT_RELR"


class Elf:
    def __init__(self, data: mmap.mmap) -> None:
        self.data = data
        start, size, count = struct.unpack_from("<Q10xHH", data, 40)
        self.sections = [
            Section(*struct.unpack_from("<IIQQQQII", data, start + n * size)) for n in range(count)
        ]
        self.by_kind = {section.kind: section for section in self.sections}

    @property
    def strings(self) -> int:
        return self.sections[self.by_kind[SHT_DYNSYM].link].offset

    def text(self, offset: int) -> bytes:
        start = self.strings + offset
        return self.data[start : self.data.find(b"\0", start)]

    def drop_new_versions(self) -> set[int]:
        """Makes each need of a version that is too new repeat an old one. Returns their indices."""
        needs, dropped = self.by_kind[SHT_GNU_VERNEED], set()
        library = needs.offset
        for _ in range(needs.info):
            count, first, next_library = struct.unpack_from("<2xH4xII", self.data, library)
            versions, place = [], library + first
            for _ in range(count):
                checksum, index, name, step = struct.unpack_from("<I2xHII", self.data, place)
                versions.append((place, checksum, index, name))
                place += step
            old = [version for version in versions if not is_too_new(self.text(version[3]))]
            for place, _, index, name in versions:
                if old and is_too_new(self.text(name)):
                    struct.pack_into("<IHHI", self.data, place, old[0][1], 0, index, old[0][3])
                    dropped.add(index)
            library += next_library
        return dropped

    def import_older_functions(self) -> None:
        dropped = self.drop_new_versions()
        symbols, versions = self.by_kind[SHT_DYNSYM], self.by_kind[SHT_GNU_VERSYM]
        for n in range(symbols.size // SYMBOL_BYTES if dropped else 0):
            symbol, version = symbols.offset + n * SYMBOL_BYTES, versions.offset + 2 * n
            if struct.unpack_from("<H", self.data, version)[0] in dropped:
                struct.pack_into("<H", self.data, version, UNVERSIONED)
                self.rename(symbol)

    def rename(self, symbol: int) -> None:
        """The older name is a part of the newer one, so the table of strings does not grow."""
        (name,) = struct.unpack_from("<I", self.data, symbol)
        newer = NEWER_NAME.fullmatch(self.text(name))
        if newer:
            start, end = newer.span(newer.lastindex or 0)
            struct.pack_into("<I", self.data, symbol, name + start)
            self.data[self.strings + name + end] = 0


def adapt(path: Path) -> None:
    with path.open("rb") as start:
        if start.read(5) != b"\x7fELF\x02":
            return
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        elf = Elf(data)
        if SHT_GNU_VERNEED in elf.by_kind:
            elf.import_older_functions()


if __name__ == "__main__":
    for found in Path(sys.argv[1]).rglob("*"):
        if found.is_file() and not found.is_symlink():
            adapt(found)
