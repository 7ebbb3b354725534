"""What the miners raise."""

from collections.abc import Mapping


class MiningError(ValueError):
    """Input that can't be mined. The message names the cause."""

    def __reduce__(self) -> tuple[object, ...]:
        """For the way back from another process. A subclass's arguments are not its message."""
        return _remade, (type(self), str(self))


def _remade(kind: type[MiningError], message: str) -> MiningError:
    return kind.__new__(kind, message)


class Ambiguous(MiningError):
    """A table that could be read in several ways. Each has its meaning, and the options that choose it."""

    def __init__(self, readings: Mapping[str, Mapping[str, object]]) -> None:
        self.readings = readings
        super().__init__(f"there is more than one way to read this: {'; or '.join(readings)}")


class TooManyResults(MiningError):
    """Mining stopped because its results would pass the limit."""

    def __init__(self, limit: int) -> None:
        super().__init__(
            f"there are more patterns and rules than max_results allows ({limit:,}): "
            "raise min_support or min_count, lower max_length, or raise max_results"
        )


class TooLarge(MiningError):
    """Results that are few enough for `max_results`, but too large for memory."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem}: raise min_support or min_count, or lower max_length")
