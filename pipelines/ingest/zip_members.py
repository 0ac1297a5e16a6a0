"""One member of a zip: its name, and its content from its own bytes alone.

The layouts are those of PKWARE's APPNOTE, section 4.3.
"""

import io
import struct
import zipfile
import zlib
from contextlib import suppress

_ENCRYPTED_FLAG = 0x1
_UTF8_FLAG = 0x800
_VERSION = 20  # 2.0

# The fixed part of a member's header. It ends with the lengths of the name and the extra field, which follow it.
_HEADER_LENGTHS = struct.Struct("<26xHH")
# What a header and an index entry share: version, flags, method, time and date (left zero), CRC, packed size,
# size, the name's length, and the extra field's (left zero).
_DESCRIPTION = struct.Struct("<HHH4xLLLH2x")
# Signature, the writer's version, the description, and then zeros, of which the last say where the member starts.
_INDEX_ENTRY = struct.Struct(f"<4sH{_DESCRIPTION.size}s14x")
# Signature, the number of members (twice), and the index's length and offset.
_END = struct.Struct("<4s4xHHLL2x")


def is_encrypted(info: zipfile.ZipInfo) -> bool:
    return bool(info.flag_bits & _ENCRYPTED_FLAG)


def name(info: zipfile.ZipInfo) -> str:
    """macOS and `zip` write UTF-8 without setting the flag that says so, and zipfile then reads it as cp437."""
    if not info.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename


def unpack(stored: bytes, name: str, method: int, size: int, crc: int) -> bytes:
    """The content of a member whose header and packed data begin `stored`. Any fault raises BadZipFile.

    zipfile's public interface reads only whole archives, and opening the real one would fetch its index again. So
    the member is given an archive of its own.
    """
    try:
        name_length, extra_length = _HEADER_LENGTHS.unpack_from(stored)
        packed = stored[_HEADER_LENGTHS.size + name_length + extra_length :]
        with zipfile.ZipFile(io.BytesIO(_archive_of_one(packed, name.encode(), method, size, crc))) as archive:
            [info] = archive.infolist()
            with archive.open(info) as member:
                return member.read(size + 1)  # reaching the end checks the CRC, and a limit stops a zip bomb
    except (zlib.error, struct.error, EOFError, OSError, NotImplementedError) as error:
        raise zipfile.BadZipFile(str(error)) from None


def _archive_of_one(packed: bytes, name: bytes, method: int, size: int, crc: int) -> bytes:
    description = _DESCRIPTION.pack(_VERSION, _UTF8_FLAG, method, crc, len(packed), size, len(name))
    member = b"PK\3\4" + description + name + packed
    index = _INDEX_ENTRY.pack(b"PK\1\2", _VERSION, description) + name
    end = _END.pack(b"PK\5\6", 1, 1, len(index), len(member))
    return member + index + end
