"""Protobuf's wire format, for many messages at a time.

Protobuf's own classes make a Python object of every float, which costs more than the rest of a
training step. Here a message is a span (start, end) of a byte buffer, and `spans` is [messages, 2].
"""

from functools import lru_cache

import numba
import numpy as np

VARINT, DELIMITED, FIXED_32 = 0, 2, 5
FIELD_COUNT = 16  # Unity's field numbers are all below this


@lru_cache(maxsize=4096)
def encode_varint(number: int) -> bytes:
    number %= 2**64
    return (
        bytes([number])
        if number < 128
        else bytes([number & 127 | 128]) + encode_varint(number >> 7)
    )


def make_tag(field: int, wire_type: int) -> int:
    """The byte that comes before a field."""
    return field << 3 | wire_type


def encode_delimited(field: int, payload: bytes) -> bytes:
    """A field that holds text, a message or packed numbers."""
    return b"%c%b%b" % (field << 3 | DELIMITED, encode_varint(len(payload)), payload)


def split_row_bytes(rows: np.ndarray) -> list[bytes]:
    """The raw bytes of each row of `rows` [rows, ...]."""
    data, size = rows.tobytes(), rows[:1].nbytes
    return [data[row * size : (row + 1) * size] for row in range(len(rows))]


def wrap_message(message: bytes) -> tuple[np.ndarray, np.ndarray]:
    """`message` as a uint8 buffer, and the span [1, 2] that covers it."""
    return np.frombuffer(message, np.uint8), np.array([[0, len(message)]], np.int64)


@numba.njit(cache=True, boundscheck=True)
def _read_varint(buffer: np.ndarray, offset: int) -> tuple[int, int]:
    number, shift = 0, 0
    while buffer[offset] >= 128:
        number |= (buffer[offset] & 127) << shift
        offset, shift = offset + 1, shift + 7
    return number | (buffer[offset] & 127) << shift, offset + 1


@numba.njit(cache=True)
def _read_field(buffer: np.ndarray, offset: int, limit: int) -> tuple[int, int, int]:
    """The next field's number, its value or else its payload's start, and where it ends."""
    key, offset = _read_varint(buffer, offset)
    if key & 7 == VARINT:
        value, end = _read_varint(buffer, offset)
    elif key & 7 == DELIMITED:
        length, value = _read_varint(buffer, offset)
        end = value + length
    else:
        value, end = offset, offset + (4 if key & 7 == FIXED_32 else 8)
    if key < 0 or not offset < end <= limit:
        raise IndexError("a field overruns its message")
    if key & 7 == FIXED_32:
        value = 0
        for byte in range(4):
            value |= (buffer[offset + byte] & 255) << 8 * byte
    return key >> 3, value, end


@numba.njit(cache=True)
def read_scalars(buffer: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Scalars by field number: int32 [FIELDS, messages]. View a float's row as float32."""
    table = np.zeros((FIELD_COUNT, len(spans)), np.int32)
    for row in range(len(spans)):
        offset, limit = spans[row]
        while offset < limit:
            field, value, offset = _read_field(buffer, offset, limit)
            if field < FIELD_COUNT:
                table[field, row] = value
    return table


@numba.njit(cache=True)
def find_repeated_field(buffer: np.ndarray, spans: np.ndarray, field_number: int) -> np.ndarray:
    """The spans of every occurrence of a delimited field, in order."""
    found = []
    for row in range(len(spans)):
        offset, limit = spans[row]
        while offset < limit:
            field, start, offset = _read_field(buffer, offset, limit)
            if field == field_number:
                found.append((min(max(start, 0), offset), offset))
    result = np.empty((len(found), 2), np.int64)
    for row in range(len(found)):
        result[row, 0], result[row, 1] = found[row]
    return result


@numba.njit(cache=True)
def find_field(buffer: np.ndarray, spans: np.ndarray, field_number: int) -> np.ndarray:
    """The span of one delimited field in each message, empty where the message lacks it."""
    result = np.zeros((len(spans), 2), np.int64)
    for row in range(len(spans)):
        offset, limit = spans[row]
        while offset < limit:
            field, start, offset = _read_field(buffer, offset, limit)
            if field == field_number:
                result[row, 0], result[row, 1] = min(max(start, 0), offset), offset
    return result


@numba.njit(cache=True)
def stack_payloads(buffer: np.ndarray, spans: np.ndarray, size: int) -> tuple[np.ndarray, int]:
    """The payloads as uint8 [messages, size], and the row of one that is not of that size, or -1.

    Rows of another size are left as zeros.
    """
    rows, invalid_row = np.zeros((len(spans), size), np.uint8), -1
    for row in range(len(spans)):
        payload = buffer[spans[row, 0] : spans[row, 1]]
        if len(payload) == size:
            for byte in range(size):
                rows[row, byte] = payload[byte]
        else:
            invalid_row = row
    return rows, invalid_row


@numba.njit(cache=True)
def stack_varints(buffer: np.ndarray, spans: np.ndarray, count: int) -> np.ndarray:
    """Packed integers as int32 [messages, count]."""
    rows = np.zeros((len(spans), count), np.int32)
    for row in range(len(spans)):
        offset, limit = spans[row]
        for column in range(count):
            if offset < limit:
                rows[row, column], offset = _read_varint(buffer, offset)
    return rows
