"""Discarding the messages of side channels that have no registered handler."""

import functools
import logging
import uuid
from collections.abc import Sequence

from mlagents_envs.side_channel import IncomingMessage, SideChannel
from mlagents_envs.side_channel.side_channel_manager import SideChannelManager
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

logger = logging.getLogger(__name__)  # ML-Agents' loggers write to stdout, which may hold JSON


class QuietSideChannelManager(SideChannelManager):
    """Warns once per unknown channel, where ML-Agents warns once per message."""

    def __init__(self, channels: Sequence[SideChannel]) -> None:
        super().__init__(channels)
        self._side_channels_dict = _DefaultChannelDict(self._get_side_channels_dict(channels))


class _DefaultChannelDict(dict[uuid.UUID, SideChannel]):
    def __contains__(self, _: object) -> bool:
        return True

    def __missing__(self, channel: uuid.UUID) -> SideChannel:
        return _get_null_channel(channel)


class _NullChannel(SideChannel):
    def on_message_received(self, _: IncomingMessage) -> None:
        """Discard the message."""


@functools.cache
def _get_null_channel(channel: uuid.UUID) -> SideChannel:
    if channel != StatsSideChannel().channel_id:
        logger.warning(f"The game sends on the custom side channel {channel}, which is ignored.")
    return _NullChannel(channel)
