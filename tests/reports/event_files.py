"""Writes TensorBoard event files like a trainer's."""

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter


def write_events(path, tags, points, wall_time=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for step, value in points:
            summary = {"value": [{"tag": tag, "simple_value": value} for tag in tags]}
            event = Event(wall_time=wall_time, step=step, summary=summary)
            RecordWriter(file).write(event.SerializeToString())
