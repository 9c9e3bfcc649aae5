"""Small `.demo` files whose observations count their records."""

from humans import wire


def write_demo(path, actions, branches=(3,), continuous=0, sensor="VectorSensor_size2"):
    """One episode, with a reward of 0.5 a decision. An action is a number, or a row, axes first."""
    rows = [action if isinstance(action, list) else [action] for action in actions]
    records = [
        wire.encode_record(
            row[continuous:],
            row[:continuous],
            done=step == len(rows),
            sensors=[wire.encode_sensor([2], [step, -step], sensor)],
        )
        for step, row in enumerate([rows[0], *rows])
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(wire.encode_demo(records, branches, continuous))
    return path
