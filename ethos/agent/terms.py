"""A script's terms: the JSON Schema of the answers, and the most requests that may be made."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ethos.errors import LimitError

# A seam for start-up: both are imported only when there is a schema.
if TYPE_CHECKING:
    from ethos.agent.answering import Answering
    from ethos.agent.schema import Schema


class Terms:
    _schema: Schema | None = None

    def __init__(self, schema: Mapping[str, Any] | Path | str | None = None, max_steps: int | None = None) -> None:
        self.max_steps = max_steps
        self._steps = 0  # Requests, whoever made them.
        if schema is not None:
            from ethos.agent.schema import Schema  # noqa: PLC0415

            self._schema = Schema(schema)

    def count_step(self) -> None:
        if (most := self.max_steps) is not None and self._steps >= most:
            raise LimitError(
                f"Stopped at the limit of {most:,} step{'s' * (most != 1)}. Raise --max-steps to allow more."
            )
        self._steps += 1

    def answering(self) -> Answering | None:
        """A new one for each turn."""
        if not self._schema:
            return None
        from ethos.agent.answering import Answering  # noqa: PLC0415

        return Answering(self._schema)
