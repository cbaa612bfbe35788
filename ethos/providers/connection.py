"""One SDK client, used by its cheapest path: ready-made bytes out, raw bytes in, on a connection that stays open."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from importlib import import_module
from typing import Any

import httpx2

from ethos.hosts import proxy_for
from ethos.masking import Mask
from ethos.providers.failures import TransientError, explain, host
from ethos.providers.models import on_loopback
from ethos.providers.presets import dialect
from ethos.providers.request import Model, ModelError
from ethos.providers.stream import Json, Reader, Show, StreamError, whole

CONNECT_SECONDS = 10.0
IDLE_SECONDS = 120.0  # How long an unused connection is kept.
LIST_SECONDS = 10.0
DRAIN_SECONDS = 2.0  # How long a stream may stay open after its reply is whole.
STREAM_BYTES = 256 * 1024 * 1024

_PLAIN_HEADERS = ("host", "accept-encoding", "content-length", "content-type", "user-agent", "anthropic-version")
# What the first request would otherwise import while the user waits.
_LATE_IMPORTS = (
    "anyio._backends._asyncio", "anyio._core._sockets", "httpcore2._backends.anyio", "concurrent.futures.thread",
    "encodings.idna",
)  # fmt: skip


class Connection:
    """Building one blocks for as long as the SDK takes to import, and makes no contact with the server."""

    def __init__(self, model: Model, key: str, key_name: str, mask: Callable[[], Mask]) -> None:
        """`key_name` and `mask` are for errors, which say where the key is set and never what it is."""
        self.model, self._key_name, self._mask = model, key_name, mask
        self._has_answered = False
        self._key = key or "no-key"  # Given nothing, an SDK would take the user's key from the environment.
        its_own_sdk = model.provider == ("anthropic" if model.api == "anthropic" else "openai")
        # A client with its own transport does not read the proxy settings, some of which it cannot parse.
        transport = httpx2.AsyncHTTPTransport(
            verify=model.base_url.lower().startswith("https:"),  # Loading certificates is slow, and http needs none.
            trust_env=not on_loopback(model),
            limits=httpx2.Limits(keepalive_expiry=IDLE_SECONDS),
            proxy=None if on_loopback(model) else proxy_for(model.base_url),
        )
        self._http = httpx2.AsyncClient(
            transport=transport, event_hooks={"request": [] if its_own_sdk else [self._keep_plain_headers]}
        )
        options: Json = {"api_key": self._key, "base_url": model.base_url, "http_client": self._http, "max_retries": 0}
        options["timeout"] = httpx2.Timeout(None, connect=CONNECT_SECONDS)
        if model.api == "anthropic":
            import anthropic  # noqa: PLC0415 - Only the SDK that is used.

            self._sdk: Any = anthropic
            self._client: Any = anthropic.AsyncAnthropic(**options, open_telemetry=False)
        else:
            import openai  # noqa: PLC0415

            self._sdk = openai
            self._client = openai.AsyncOpenAI(**options)
        self._client.platform_headers()
        for module in _LATE_IMPORTS:
            with suppress(ImportError):
                import_module(module)

    async def _keep_plain_headers(self, request: httpx2.Request) -> None:
        """The SDKs add headers from the environment, which are meant for their makers' eyes only."""
        headers = {name: value for name, value in request.headers.items() if name in _PLAIN_HEADERS}
        headers["authorization"] = f"Bearer {self._key}"
        if self.model.api == "anthropic":
            headers["x-api-key"] = self._key
        request.headers = httpx2.Headers(headers)

    async def stream(self, path: str, body: bytes, reader: Reader, show: Show, patience: Callable[[], float]) -> None:
        """Feed one reply to the reader. `patience` gives the seconds that may pass with no progress."""
        try:
            async with asyncio.timeout(patience()) as deadline:
                response = await self._send(self._client.post, path, content=body, stream=True)
                async with aclosing(response):
                    await _Pump(reader, show, deadline, patience).run(response)
        except TimeoutError:
            problem = f"sent nothing for {patience():g} seconds"
        except httpx2.RequestError, ssl.SSLError, self._sdk.APIConnectionError:
            problem = "broke off its reply"
        except _BadStreamError:
            problem = "sent a stream that could not be read"
        except StreamError as error:
            raise explain(self.model, None, error.args[0], {}, self._key_name, self._mask()) from None
        else:
            kind = response.headers.get("content-type", "")
            if not reader.progress and ("html" in kind or "json" in kind):
                raise ModelError(
                    f"{host(self.model)} did not answer with a stream. Check the base URL of {self.model.provider}."
                )
            problem = "ended its reply early"
        if not reader.finished:
            raise TransientError(f"{self.model.id} {problem}.")

    async def models(self) -> list[str]:
        """The names of the server's models, without the provider's. A refused key raises KeyRefusedError."""
        path = "/v1/models?limit=1000" if self.model.api == "anthropic" else "/models"
        try:
            async with asyncio.timeout(LIST_SECONDS):
                if key_page := dialect(self.model).key_page:
                    await self._send(self._client.get, key_page)
                page = (await self._send(self._client.get, path)).json()
            listed = page if isinstance(page, list) else page["data"] or []  # Together sends the bare list.
            return [model["id"].removeprefix("models/") for model in listed]  # Gemini's prefix is optional.
        except TimeoutError:
            problem = f"did not list its models within {LIST_SECONDS:g} seconds"
        except ValueError, LookupError, TypeError, AttributeError:
            problem = "did not answer with a list of models"
        raise ModelError(f"{host(self.model)} {problem}. Check the base URL of {self.model.provider}.")

    async def _send(
        self, method: Callable[..., Awaitable[httpx2.Response]], path: str, again: bool = True, **options: Any
    ) -> httpx2.Response:
        try:
            response = await method(path, cast_to=httpx2.Response, **options)
        except self._sdk.APIStatusError as error:
            self._has_answered = True
            headers = error.response.headers
            raise explain(self.model, error.status_code, error.body, headers, self._key_name, self._mask()) from None
        except self._sdk.APIConnectionError as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise self._unreachable(str(error.__cause__) or "timed out") from None
            if again:  # A kept connection can close just as it is used. llama.cpp's often do.
                return await self._send(method, path, again=False, **options)
            raise TransientError(f"{self.model.id} closed the connection without a reply.") from None
        self._has_answered = True
        return response

    def _unreachable(self, cause: str) -> ModelError:
        problem = f"Could not connect to {host(self.model)} for {self.model.id} ({cause})."
        if self._has_answered:  # So the address is right, and the network or the server may be back in a moment.
            return TransientError(problem)
        step = dialect(self.model).start or ("Start the server" if on_loopback(self.model) else "Check the network")
        return ModelError(f"{problem} {step}, or correct the address.")

    async def look_up(self, path: str, body: Json | None = None, seconds: float = 2.0) -> Json:
        """A page of the server's own, beside the API. Empty if it has no such page."""
        url = self.model.base_url.removesuffix("/v1") + path
        headers = {"authorization": f"Bearer {self._key}"}
        with suppress(httpx2.HTTPError, ValueError, TypeError, TimeoutError):
            async with asyncio.timeout(seconds):
                page = await self._http.request(
                    "POST" if body else "GET", url, json=body, headers=headers, timeout=None
                )
            return dict(page.raise_for_status().json())
        return {}

    async def aclose(self) -> None:
        await self._http.aclose()


class _BadStreamError(Exception):
    """An event is not JSON, or not of the API's shape."""


class _Pump:
    """Moves bytes to the reader, and does the costly things once for each network read, not for each chunk.

    The HTTP library yields chunk after chunk without a pause while it has any. So a callback that is queued on the
    event loop runs just when all that has arrived is read.
    """

    def __init__(self, reader: Reader, show: Show, deadline: asyncio.Timeout, patience: Callable[[], float]) -> None:
        self._reader, self._on_news, self._deadline, self._patience = reader, show, deadline, patience
        self._loop = asyncio.get_running_loop()
        self._queued: asyncio.Handle | None = None
        self._progress = 0
        self._draining = False
        self._failure: Exception | None = None

    async def run(self, response: httpx2.Response) -> None:
        size = 0
        try:
            async with aclosing(response.aiter_bytes()) as chunks:
                async for chunk in chunks:
                    if (size := size + len(chunk)) > STREAM_BYTES:
                        raise ModelError(f"The reply ran past {STREAM_BYTES:,} bytes. Try another model.")
                    self._feed(chunk)
                    self._queued = self._queued or self._loop.call_soon(self._catch_up)
            with suppress(_BadStreamError):
                self._feed(b"\n\n")  # The last event may lack its blank line, or may be torn.
        finally:
            if self._queued:
                self._queued.cancel()
            if self._failure:
                raise self._failure
            self._show()

    def _feed(self, chunk: bytes) -> None:
        try:
            self._reader.feed(chunk)
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            raise _BadStreamError from None

    def _show(self) -> None:
        reader = self._reader
        thoughts, text = reader.fresh_thoughts, reader.fresh
        if thoughts or text:
            reader.fresh_thoughts, reader.fresh = [], []
            self._on_news(whole("".join(thoughts)), whole("".join(text)))

    def _catch_up(self) -> None:
        self._queued = None
        wait = None
        try:
            self._show()
        except Exception as error:  # Such as a closed pipe. It belongs to the caller, not to the event loop.
            self._failure, wait = error, 0.0
        else:
            if self._reader.finished and not self._draining:
                self._draining, wait = True, DRAIN_SECONDS
            elif self._reader.progress != self._progress and not self._draining:
                self._progress, wait = self._reader.progress, self._patience()
        if wait is not None and not self._deadline.expired():
            self._deadline.reschedule(self._loop.time() + wait)
