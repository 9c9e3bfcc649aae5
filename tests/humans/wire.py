"""A byte-level `.demo` encoder and decoder, independent of protobuf and of abcrl."""

import struct


def encode_varint(number):
    number &= (1 << 64) - 1
    low, rest = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + encode_varint(rest) if rest else bytes([low])


def encode_frame(content):
    return encode_varint(len(content)) + content


def encode_field(number, value):
    if isinstance(value, bytes):
        return encode_varint(number << 3 | 2) + encode_frame(value)
    if isinstance(value, float):
        return encode_varint(number << 3 | 5) + struct.pack("<f", value)
    return encode_varint(number << 3) + encode_varint(value)


def pack_floats(values):
    return struct.pack(f"<{len(values)}f", *values)


def pack_ints(values):
    return b"".join(map(encode_varint, values))


def encode_sensor(shape, values=(), name="", png=None):
    data = (
        encode_field(2, 1) + encode_field(3, png)
        if png
        else encode_field(4, encode_field(1, pack_floats(values)))
    )
    return encode_field(1, pack_ints(shape)) + data + encode_field(8, name.encode())


def encode_record(
    discrete=(),
    continuous=(),
    *,
    done=False,
    agent=1,
    sensors=(),
    layout="modern",
    group_reward=0.0,
    mask=(),
):
    """`layout` is "modern", "one list" (to package 1.7) or "legacy" (0.9; sensors are floats)."""
    info = encode_field(7, 0.5) + encode_field(8, int(done)) + encode_field(10, agent)
    if layout == "legacy":
        return (
            encode_field(1, pack_floats(sensors))
            + encode_field(4, pack_floats([*continuous, *discrete]))
            + info
        )
    info += b"".join(encode_field(13, sensor) for sensor in sensors) + (
        encode_field(15, group_reward) if group_reward else b""
    )
    info += encode_field(11, bytes(mask)) if mask else b""
    if layout == "one list":
        return encode_field(1, info) + encode_field(
            2, encode_field(1, pack_floats([*continuous, *discrete]))
        )
    return encode_field(1, info) + encode_field(
        2, encode_field(6, pack_floats(continuous)) + encode_field(7, pack_ints(discrete))
    )


def encode_demo(records, branches=(3,), continuous=0, *, closed=True, layout="modern", version=1):
    meta = (
        encode_field(1, version)
        + encode_field(2, b"test")
        + (encode_field(3, len(records)) if closed else b"")
    )
    parameters = encode_field(7, b"Bot?team=0")
    if layout == "modern":
        spec = (
            encode_field(1, continuous)
            + encode_field(2, len(branches))
            + encode_field(3, pack_ints(branches))
        )
        parameters += encode_field(9, spec)
    else:
        parameters += encode_field(3, pack_ints(branches or [continuous])) + encode_field(
            6, int(not branches)
        )
    body = encode_frame(parameters) + b"".join(map(encode_frame, records))
    return encode_frame(meta).ljust(33, b"\0") + body + (meta if closed else b"")


def encode_episodes(episodes, is_last_done=True, **options):
    """Records of `episodes`, each a list of one branch's actions. The initial action is nonzero."""
    records = []
    for number, actions in enumerate(episodes, 1):
        ends = is_last_done or number < len(episodes)
        records.append(encode_record([2], **options))
        for step, action in enumerate(actions, 1):
            records.append(encode_record([action], done=ends and step == len(actions), **options))
    return records


def read_varint(content, offset):
    number = shift = 0
    while True:
        number |= (content[offset] & 0x7F) << shift
        offset, shift = offset + 1, shift + 7
        if content[offset - 1] < 0x80:
            return number, offset


def read_frame(content, offset):
    size, offset = read_varint(content, offset)
    return content[offset : offset + size], offset + size


def read_fields(content):
    fields, offset = {}, 0
    while offset < len(content):
        key, offset = read_varint(content, offset)
        if key & 7 == 5:
            fields[key >> 3], offset = content[offset : offset + 4], offset + 4
        else:
            fields[key >> 3], offset = (read_frame if key & 7 == 2 else read_varint)(
                content, offset
            )
    return fields


def decode_episodes(content):
    """Each episode's actions, continuous ones first, as lists."""
    count = read_fields(read_frame(content, 0)[0])[3]
    offset = read_frame(content, 33)[1]
    episodes = [[]]
    for _ in range(count):
        frame, offset = read_frame(content, offset)
        fields = read_fields(frame)
        if 4 in fields:
            packed, discrete, done = fields[4], b"", fields.get(8)
        else:
            action, done = read_fields(fields.get(2, b"")), read_fields(fields[1]).get(8)
            packed, discrete = action.get(1, action.get(6, b"")), action.get(7, b"")
        episodes[-1].append([*struct.unpack(f"<{len(packed) // 4}f", packed), *discrete])
        if done:
            episodes.append([])
    episodes = [[action for action in episode[1:] if action] for episode in episodes]
    return [episode for episode in episodes if episode]
