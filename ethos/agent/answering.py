"""Holding one turn's answer to a schema: the model is asked first, and forced only once it is done with its tools."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from ethos.errors import EthosError
from ethos.providers.models import on_this_machine
from ethos.providers.request import Model, Request

if TYPE_CHECKING:
    from ethos.agent.schema import Schema

CORRECTIONS = 3


class Answering:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._misses = 0
        self._held = False
        self.problem = ""  # With the last answer.

    def instruction(self, model: Model, has_tools: bool) -> str:
        """Told of a schema too early, a small model skips its calls or repeats them. It hears with the correction."""
        if has_tools and (model.provider == "ollama" or on_this_machine(model)):
            return ""
        return (
            "Use any tools that the next message needs. Then, for that message only, your final reply must be JSON "
            f"alone, valid under this JSON Schema: {self._schema.text}"
        )

    def hold(self, request: Request) -> Request:
        """On many servers a schema suppresses calls, so with tools it waits until the model has tried to answer."""
        self._held = bool(self._misses or not request.tools)
        return replace(request, schema=self._schema.for_server) if self._held else request

    def accept(self, reply: str) -> str | None:
        """The JSON, or None if the model must be corrected."""
        try:
            return self._schema.read(reply, self._held)
        except ValueError as error:
            self._misses, self.problem = self._misses + 1, str(error)
            return None

    def correction(self) -> str:
        """What to tell the model. Raises when it has been told often enough."""
        if self._misses > CORRECTIONS:
            raise EthosError(
                f"No answer fitted the schema in {self._misses} tries. In the last, {self.problem}. "
                "Simplify the schema, or choose another model."
            )
        return (
            f"That answer cannot be used: {self.problem}. "
            f"Give it again as JSON alone, valid under this JSON Schema: {self._schema.text}"
        )
