"""The one way to a model: any API, with retries, on clients that are built once and kept."""

import asyncio
import random
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ethos.errors import EthosError
from ethos.gateways import only_relayed
from ethos.history.messages import Reply, Usage, User
from ethos.library.settings import Feature, Settings
from ethos.providers import caps, catalogue, models
from ethos.providers.attempt import Attempt
from ethos.providers.failures import TransientError
from ethos.providers.fitting import fit, known_lacks
from ethos.providers.listening import Listener
from ethos.providers.refusals import consequence, refused
from ethos.providers.request import (
    Allowance,
    Completion,
    ContextOverflowError,
    ImageError,
    Model,
    ModelError,
    RejectedError,
    Request,
)
from ethos.providers.servers import Servers

if TYPE_CHECKING:
    from ethos.providers.connection import Connection

RETRIES = 4
BACKOFF_SECONDS = 1.0  # Doubled for each retry.
LONGEST_WAIT_SECONDS = 60.0  # A longer Retry-After is reported, not waited for.
SURELY_FITS = 3_000  # Tokens: under the smallest window in common use.
SURELY_FITS_FRONTIER = 100_000


class Clients:
    def __init__(self, settings: Callable[[], Settings], workspace: Path, *, own_process: bool = False) -> None:
        """Only in a process of its own may Ethos change how the SDKs are imported."""
        self._settings = settings
        self._servers = Servers(settings, workspace, own_process)
        self._refused: dict[tuple[Model, str], set[Feature]] = {}  # By model and conversation.
        self._refused_caps: dict[Model, int] = {}
        self._output_limits: dict[Model, int] = {}  # Where the API demands one, and ours was too high.

    def preload(self, model: Model) -> None:
        """Do now what the first request would wait for. It blocks, and may be called from any thread."""
        with suppress(Exception):  # The request will meet the same failure, and report it.
            settings = self._settings()
            model = _current(model, settings)
            self._servers.build(model, settings)
            catalogue.price(model, Usage())

    async def connect(self, model: Model) -> Connection:
        settings = self._settings()
        return await self._servers.connect(_current(model, settings), settings)

    async def complete(
        self,
        request: Request,
        on_text: Callable[[str], None],
        on_retry: Callable[[str, float], None],
        on_waste: Callable[[Usage], None] = lambda _: None,
        on_reasoning: Callable[[str], None] = lambda _: None,
        reserve: Callable[[], Awaitable[Allowance | None]] | None = None,
    ) -> Completion:
        """One whole reply. After `on_retry(cause, seconds)`, the text given to `on_text` so far is void.

        A server charges for a reply that broke off too, but says how much only at the end. `on_waste` gets a guess.
        Each attempt is held to what `reserve` allows it.
        """
        settings = self._settings()
        model = _current(request.model, settings)
        request = replace(request, model=model)
        lacks = await self._lacks(request, settings)

        def show(reasoning: str, text: str) -> None:
            if reasoning:
                on_reasoning(reasoning)
            if text:
                on_text(text)

        retries = 0
        dropped: set[Feature] = set()
        try:
            while True:
                allowance = await reserve() if reserve else None
                capped = self._capped(request, allowance)
                fitted = fit(capped, without := lacks | dropped)
                prompted = bool(request.tools and not fitted.tools and fitted.schema and not request.schema)
                listener = Listener(show, [tool.name for tool in request.tools if fitted.tools or prompted], prompted)
                try:
                    attempt = Attempt(fitted, self._servers.known(model), allowance)
                    completion = await attempt.run(
                        await self._servers.connect(model, settings), listener.hear, on_waste
                    )
                except ModelError as error:
                    if limit := self._lower_limit(capped, error):
                        on_retry(f"{model.id} refused the request's length cap, which will be {limit:,} tokens.", 0.0)
                    elif feature := refused(capped, without, error):
                        dropped.add(feature)
                        on_retry(f"{model.id} {consequence(feature, prompted)}", 0.0)
                    elif isinstance(error, TransientError):
                        on_retry(str(error), wait := _wait(error, retries))
                        retries += 1
                        await asyncio.sleep(wait)
                    else:
                        raise
                else:
                    if "length cap" in dropped and capped.max_output:  # A lower one may yet be taken.
                        self._refused_caps[model] = capped.max_output
                    return listener.finish(completion)
        except ModelError as error:
            if isinstance(error, ContextOverflowError) and error.window:
                self._servers.note_window(model, error.window)
            if not isinstance(error, ContextOverflowError | ImageError):
                dropped.clear()  # They may not have been the trouble.
            raise
        finally:  # A stopped turn has learned as much as a finished one.
            if request.schema and "tools" in lacks | dropped:
                dropped.discard("schema")  # It may have been this schema alone, and prompted tools need their own.
            if dropped := dropped - {"length cap"}:
                self._refused.setdefault((model, request.cache_key), set()).update(dropped)

    async def lacks(self, request: Request) -> set[Feature]:
        """What this request would go without, by all that is known and all that its conversation has learned."""
        settings = self._settings()
        return await self._lacks(replace(request, model=_current(request.model, settings)), settings)

    async def context_window(self, model: Model, tokens: int) -> int | None:
        """The window in tokens. None if it is unknown, or not worth finding out because `tokens` surely fits."""
        settings = self._settings()
        model = _current(model, settings)
        # Ollama cuts at its own size whatever the settings say, and a local model at the size it was trained on.
        if model.provider in ("ollama", "local"):
            sizes = (await self._servers.ask(model, settings)).window, model.context_window
            return min(filter(None, sizes), default=None)
        frontier = re.search(r"(^|/)(claude-|gpt-[5-9])", model.name)
        fits = tokens <= (SURELY_FITS_FRONTIER if frontier else SURELY_FITS)
        if model.context_window or (fits and not self._servers.known(model)):
            return model.context_window
        return (await self._servers.ask(model, settings)).window

    async def warm(self, request: Request) -> None:
        """Have a local model read this prefix now, so that the next request has only its own end to wait for."""
        if request.model.provider != "local":
            return
        messages = list(request.messages)
        if not messages or isinstance(messages[-1], Reply):
            messages.append(User("."))
        with suppress(EthosError):
            settings = self._settings()
            request = replace(request, model=_current(request.model, settings), messages=messages, max_output=1)
            attempt = Attempt(fit(request, await self._lacks(request, settings)), None)
            await attempt.run(await self._servers.connect(request.model, settings), lambda *_: None, lambda _: None)

    async def aclose(self) -> None:
        await self._servers.aclose()

    def _capped(self, request: Request, allowance: Allowance | None) -> Request:
        model, cap = request.model, None
        if allowance:
            facts = self._servers.known(model)
            cap = caps.cap(model, allowance, model.context_window or (facts.window if facts else None))
            cap = cap if cap and cap < self._refused_caps.get(model, cap + 1) else None
        limits = request.max_output, cap, self._output_limits.get(replace(model, effort=""))
        return replace(request, max_output=min(filter(None, limits), default=None))

    def _lower_limit(self, request: Request, error: ModelError) -> int | None:
        """Anthropic's API cannot go without a cap, so one that is too high is lowered.

        `request` is not yet fitted, so it has the lowest cap so far. Going only below that is what ends the retries.
        """
        model = request.model
        if model.api != "anthropic" or type(error) is not RejectedError:
            return None
        if limit := caps.lower_limit(request.max_output or caps.longest_reply(model), error.said):
            self._output_limits[replace(model, effort="")] = limit
        return limit

    async def _lacks(self, request: Request, settings: Settings) -> set[Feature]:
        """llama.cpp drops tools that a model's template has no place for, and says nothing unless it is asked."""
        model = request.model
        self_hosted = not model.base_url.startswith("https:") and not only_relayed(model.provider, model.name)
        asked = model.provider == "ollama" or (request.tools and self_hosted)
        stated = (await self._servers.ask(model, settings)).lacks if asked else ()
        return {*known_lacks(model), *stated, *self._refused.get((model, request.cache_key), ())}


def _current(model: Model, settings: Settings) -> Model:
    """The address is read again with the key, so that a new key never goes to an old address."""
    known = model.provider in settings.providers or model.provider in models.BUILTIN_PROVIDERS
    return models.locate(model.provider, model.name, model.effort, settings) if known else model


def _wait(error: TransientError, retries: int) -> float:
    """The seconds until the next attempt. Raises if there should be none."""
    step = "Try again later, or choose another model with /model."
    if retries >= RETRIES:
        raise ModelError(f"{error} That was attempt {retries + 1}. {step}") from None
    if error.wait is None:
        return float(BACKOFF_SECONDS * 2**retries * random.uniform(0.75, 1))
    if error.wait > LONGEST_WAIT_SECONDS:
        raise ModelError(f"{error} It asks for a wait of {error.wait:,.0f} seconds. {step}") from None
    return error.wait
