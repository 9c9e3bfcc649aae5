"""Collects this package's warnings, for commands that report them as notes."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler


@contextmanager
def redirect_warnings(notes: list[str], prefix: str = "") -> Iterator[None]:
    """Append the block's warnings about recordings and profiles to `notes`, not to the log."""
    logger, handler = logging.getLogger("abcrl.humans"), BufferingHandler(sys.maxsize)
    logger.addHandler(handler)
    propagate, logger.propagate = logger.propagate, False
    try:
        yield
    finally:
        logger.propagate = propagate
        logger.removeHandler(handler)
        messages = dict.fromkeys(prefix + record.getMessage() for record in handler.buffer)
        notes.extend(message for message in messages if message not in notes)
