"""A Unity game's custom statistics, aggregated in bounded memory."""

import math

from mlagents_envs.side_channel import IncomingMessage
from mlagents_envs.side_channel.stats_side_channel import StatsAggregationMethod, StatsSideChannel

MAX_STATISTICS = 1000  # names; a game may put a counter into each


class StatisticsChannel(StatsSideChannel):
    """Aggregates the values of `StatsRecorder.Add` by their `StatsAggregationMethod`."""

    def __init__(self) -> None:
        super().__init__()
        self._sums: dict[str, tuple[float, int]] = {}  # (total, divisor) by name

    def on_message_received(self, message: IncomingMessage) -> None:
        name, value, method = message.read_string(), message.read_float32(), message.read_int32()
        if not math.isfinite(value) or (
            name not in self._sums and len(self._sums) == MAX_STATISTICS
        ):
            return
        total, count = self._sums.get(name, (0.0, 0))
        if method == StatsAggregationMethod.MOST_RECENT.value:
            self._sums[name] = value, 1
        elif method == StatsAggregationMethod.SUM.value:
            self._sums[name] = total + value, 1
        else:
            self._sums[name] = total + value, count + 1

    def pop_statistics(self) -> dict[str, float]:
        """Each statistic since the last call."""
        sums, self._sums = self._sums, {}
        return {name: total / count for name, (total, count) in sorted(sums.items())}
