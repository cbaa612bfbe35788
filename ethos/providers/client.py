"""The one way to a model: any API, with retries, on clients that are built once and kept."""

import asyncio
import random
import re
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ethos.errors import EthosError
from ethos.gateways import only_relayed
from ethos.history.messages import Reply, Usage, User
from ethos.library.settings import Settings
from ethos.limits import CHARS_PER_TOKEN
from ethos.providers import anthropic, caps, catalogue, chat, models, responses
from ethos.providers.failures import TransientError, complaint
from ethos.providers.fitting import Feature, fit, known_lacks, refused
from ethos.providers.keys import api_key, key_mask, key_name, require_key
from ethos.providers.listening import Listener
from ethos.providers.local import LocalServer
from ethos.providers.probe import Facts, probe
from ethos.providers.request import (
    Allowance,
    Completion,
    ContextOverflowError,
    Model,
    ModelError,
    RejectedError,
    Request,
)
from ethos.providers.sdk_imports import defer_types
from ethos.providers.stream import Json, OverlongError, Reader, Show, encode
from ethos.threads import in_background

if TYPE_CHECKING:
    from ethos.providers.connection import Connection

RETRIES = 4
BACKOFF_SECONDS = 1.0  # Doubled for each retry.
LONGEST_WAIT_SECONDS = 60.0  # A longer Retry-After is reported, not waited for.
STALL_SECONDS = 120.0
THINKING_FACTOR = 5  # Before its first word a model may be silent for this many times as long,
LOCAL_FACTOR = 15  # and one on the user's own hardware for this many, while it reads the prompt.
OLLAMA_FACTS_SECONDS = 60.0  # Ollama may be restarted with another context size.
NEARLY_ALL = 0.9  # Of an allowance. A reply that ends well short of it met some other limit.
SURELY_FITS = 3_000  # Tokens: under the smallest window in common use.
SURELY_FITS_FRONTIER = 100_000

APIS: dict[str, tuple[str, Callable[[Request], Json], Callable[[], Reader]]] = {
    "anthropic": (anthropic.PATH, anthropic.body, anthropic.AnthropicReader),
    "responses": (responses.PATH, responses.body, responses.ResponsesReader),
    "chat": (chat.PATH, chat.body, chat.ChatReader),
}


class Clients:
    def __init__(self, settings: Callable[[], Settings], workspace: Path, *, own_process: bool = False) -> None:
        """Only in a process of its own may Ethos change how the SDKs are imported."""
        self._settings, self._workspace, self._own_process = settings, workspace, own_process
        self._building = threading.Lock()
        self._connections: dict[tuple[Model, str], Connection] = {}
        self._servers: dict[Model, LocalServer] = {}
        self._facts: dict[Model, tuple[Facts, float]] = {}  # With the time at which they go stale.
        self._refused: dict[tuple[Model, str], set[Feature]] = {}  # By model and conversation.
        self._refused_caps: dict[Model, int] = {}

    def preload(self, model: Model) -> None:
        """Do now what the first request would wait for. It blocks, and may be called from any thread."""
        with suppress(Exception):  # The request will meet the same failure, and report it.
            settings = self._settings()
            model = _current(model, settings)
            self._build(model, api_key(model.provider, settings))
            catalogue.price(model, Usage())

    async def connect(self, model: Model) -> "Connection":
        settings = self._settings()
        return await self._connect(_current(model, settings), settings)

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
        lacks = known_lacks(model) | self._refused.get((model, request.cache_key), set())
        lacks.update(await self._said_to_lack(request, settings))

        def show(reasoning: str, text: str) -> None:
            if reasoning:
                on_reasoning(reasoning)
            if text:
                on_text(text)

        retries = 0
        dropped: set[Feature] = set()
        while True:
            allowance = await reserve() if reserve else None
            capped = self._capped(request, allowance) if allowance else request
            fitted = fit(capped, lacks | dropped)
            prompted = bool(request.tools and not fitted.tools and fitted.schema)
            listener = Listener(show, [tool.name for tool in request.tools if fitted.tools or prompted], prompted)
            try:
                completion = listener.finish(await self._attempt(fitted, settings, listener.hear, on_waste, allowance))
            except ModelError as error:
                # Images are refused with all sorts of status: 500 by llama.cpp, 404 by OpenRouter.
                feature = refused(fitted, str(error).removeprefix(model.id))
                if feature and (isinstance(error, RejectedError) or feature in ("images", "tools", "schema")):
                    dropped.add(feature)
                    on_retry(f"{model.id} {_consequence(feature, prompted)}", 0.0)
                    continue
                if not isinstance(error, TransientError):
                    raise
                wait = _wait(error, retries)
                retries += 1
                on_retry(str(error), wait)
                await asyncio.sleep(wait)
            else:
                if "length cap" in dropped and capped.max_output:  # A lower one may yet be taken.
                    self._refused_caps[model] = capped.max_output
                if dropped := dropped - {"length cap"}:  # Only now is it known that they were the trouble.
                    self._refused.setdefault((model, request.cache_key), set()).update(dropped)
                return completion

    async def context_window(self, model: Model, tokens: int) -> int | None:
        """The window in tokens. None if it is unknown, or not worth finding out because `tokens` surely fits."""
        settings = self._settings()
        model = _current(model, settings)
        # Ollama cuts at its own size whatever the settings say, and a local model at the size it was trained on.
        if model.provider in ("ollama", "local"):
            sizes = (await self._ask_server(model, settings)).window, model.context_window
            return min(filter(None, sizes), default=None)
        frontier = re.search(r"(^|/)(claude-|gpt-[5-9])", model.name)
        fits = tokens <= (SURELY_FITS_FRONTIER if frontier else SURELY_FITS)
        if model.context_window or (fits and _plain(model) not in self._facts):
            return model.context_window
        return (await self._ask_server(model, settings)).window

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
            lacks = {*known_lacks(request.model), *await self._said_to_lack(request, settings)}
            await self._attempt(fit(request, lacks), settings, lambda *_: None, lambda _: None)

    async def aclose(self) -> None:
        while self._servers:
            self._servers.popitem()[1].stop()
        while self._connections:
            await self._connections.popitem()[1].aclose()

    def _capped(self, request: Request, allowance: Allowance) -> Request:
        model = request.model
        window = model.context_window or self._facts.get(_plain(model), (Facts(), 0))[0].window
        cap = caps.cap(model, allowance, window)
        if not cap or cap >= self._refused_caps.get(model, cap + 1):
            return request
        return replace(request, max_output=min(cap, request.max_output or cap))

    async def _attempt(
        self,
        request: Request,
        settings: Settings,
        show: Show,
        on_waste: Callable[[Usage], None],
        allowance: Allowance | None = None,
    ) -> Completion:
        model = request.model
        connection = await self._connect(model, settings)
        path, make_body, make_reader = APIS[model.api]
        body, reader = encode(make_body(request)), make_reader()
        facts = self._facts.get(_plain(model), (Facts(), 0))[0]
        if facts.cuts_silently and facts.window and _tokens(request, body) > facts.window:
            raise ContextOverflowError(
                f"The request is longer than the {facts.window:,} tokens that Ollama gives {model.name}. "
                "Restart Ollama with a larger OLLAMA_CONTEXT_LENGTH, or use /compact.",
                facts.window,
            )
        factor = LOCAL_FACTOR if model.provider == "ollama" or models.on_this_machine(model) else THINKING_FACTOR

        def patience() -> float:
            # Ollama holds a tool call back until it is whole, so it may fall silent at any point.
            return STALL_SECONDS * (1 if reader.speaking and model.provider != "ollama" else factor)

        cut = False

        def guess(written: float) -> Usage:
            """For when the server does not say what it charges. A guess stays within what was set aside."""
            prompt, reply = _tokens(request, body), int(written)
            if allowance:
                prompt, reply = allowance.prompt if cut else min(prompt, allowance.prompt), min(reply, allowance.reply)
            return replace(reader.usage, output=reply) if reader.usage.input else Usage(prompt, reply)

        if allowance:
            reader.limit = allowance.reply * CHARS_PER_TOKEN
        try:
            await connection.stream(path, body, reader, show, patience)
        except OverlongError:
            cut = True
        except ContextOverflowError as error:
            if error.window and model.provider != "ollama":
                self._facts[_plain(model)] = replace(facts, window=error.window), float("inf")
            raise
        finally:
            if reader.written and not reader.finished and not cut:
                on_waste(guess(reader.written / CHARS_PER_TOKEN))
        try:
            if cut:
                completion = Completion(reader.words_only(), guess(reader.written / CHARS_PER_TOKEN), "length")
            else:
                completion = reader.completion()
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            raise TransientError(f"{model.id} sent a reply that could not be read.") from None
        if completion.usage == Usage():  # The server does not count, but a budget still has to.
            completion = replace(completion, usage=guess(len(encode({"reply": completion.reply})) // 4))
        at_the_end = allowance and allowance.all_left and completion.usage.output >= allowance.reply * NEARLY_ALL
        if at_the_end and completion.stop == "length":
            return Completion(reader.words_only(), completion.usage, "budget")
        return completion

    async def _said_to_lack(self, request: Request, settings: Settings) -> tuple[Feature, ...]:
        """llama.cpp drops tools that a model's template has no place for, and says nothing unless it is asked."""
        model = request.model
        self_hosted = not model.base_url.startswith("https:") and not only_relayed(model.provider, model.name)
        asked = model.provider == "ollama" or (request.tools and self_hosted)
        return (await self._ask_server(model, settings)).lacks if asked else ()

    async def _ask_server(self, model: Model, settings: Settings) -> Facts:
        facts, stale_at = self._facts.get(_plain(model), (Facts(), 0.0))
        if time.monotonic() < stale_at:
            return facts
        facts = Facts()
        if not models.is_hosted(model):
            facts = await probe(await self._connect(model, settings), model.provider, model.name)
        if not facts.window and not facts.cuts_silently:
            facts = replace(facts, window=catalogue.window(model))
        lifetime = (OLLAMA_FACTS_SECONDS if facts.window else 0.0) if facts.cuts_silently else float("inf")
        self._facts[_plain(model)] = facts, time.monotonic() + lifetime
        return facts

    async def _connect(self, model: Model, settings: Settings) -> "Connection":
        require_key(model, settings)
        key = api_key(model.provider, settings)
        if connection := self._connections.get((_plain(model), key)):  # Never a local one: its server may have died.
            return connection
        try:
            return await in_background(lambda: self._build(model, key))
        except EthosError:
            raise
        except Exception as error:  # Such as a proxy setting or a certificate file that cannot be used.
            said = complaint(str(error), key_mask(settings, self._workspace))
            raise ModelError(f"Could not set up the client for {model.id}: {said}") from None

    def _build(self, model: Model, key: str) -> "Connection":
        # With it come the HTTP library and an SDK. This runs in a thread, so their import holds up no key.
        from ethos.providers.connection import Connection  # noqa: PLC0415

        if model.provider == "local":
            with self._building:
                server = self._servers.get(_plain(model))
                if server is None or not server.running:
                    server = self._servers[_plain(model)] = LocalServer(model, self._workspace)
            model, key = replace(model, base_url=server.address()), server.key
        with self._building:
            if (_plain(model), key) not in self._connections:
                if self._own_process:
                    defer_types("anthropic" if model.api == "anthropic" else "openai")
                self._connections[_plain(model), key] = Connection(
                    _plain(model),
                    key,
                    key_name(model.provider, self._settings()),
                    lambda: key_mask(self._settings(), self._workspace),
                )
            return self._connections[_plain(model), key]


def _current(model: Model, settings: Settings) -> Model:
    """The address is read again with the key, so that a new key never goes to an old address."""
    known = model.provider in settings.providers or model.provider in models.BUILTIN_PROVIDERS
    return models.locate(model.provider, model.name, model.effort, settings) if known else model


def _consequence(feature: Feature, prompted: bool) -> str:
    if feature == "tools":
        return "has no tool support, so the tools will be described in its prompt."
    if feature == "schema" and prompted:
        return "takes neither tools nor a JSON schema, so it will chat without tools. /model chooses another."
    return f"refused the request's {feature}, which will be left out."


def _plain(model: Model) -> Model:
    return replace(model, effort="")


def _tokens(request: Request, body: bytes) -> int:
    """A rough count, for when the server gives none. The bytes of an image are not text."""
    pictured = (message.images for message in request.messages if not isinstance(message, Reply))
    return (len(body) - sum(len(image.base64) for images in pictured for image in images)) // 4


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
