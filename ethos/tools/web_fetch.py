"""Fetching a page, from no other address than those that were allowed."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from io import BytesIO
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2
from httpx2 import URL, InvalidURL, Response

from ethos import __version__
from ethos.documents import DOCUMENT_BYTES
from ethos.text import one_line
from ethos.threads import in_background, stoppable
from ethos.tools.base import Action, Context, ToolError
from ethos.tools.documents import document_text
from ethos.tools.web_pages import page_text, sends_document

FETCH_BYTES = 2 * 1024 * 1024
FETCH_SECONDS = 30.0
FETCH_REDIRECTS = 10

_HEADERS = {"User-Agent": f"Ethos/{__version__}", "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"}


def prepare_fetch(context: Context, url: str) -> Action:
    # Nothing is looked up yet: a host name that the model made up could itself carry data out.
    address = _parse(url)
    fetch = partial(_fetch, context, address)
    if is_private(address.host):
        return Action(fetch, *_private(address))
    if context.knows_url(url):
        return Action(fetch)
    return Action(
        fetch, str(address), "this URL came from neither you nor a web result", f"on {address.netloc.decode()}"
    )


async def _fetch(context: Context, address: URL) -> str:
    approved = {address.netloc} if is_private(address.host) else set()
    for _ in range(FETCH_REDIRECTS + 1):
        async with deadline(address.host):
            numbers = await _look_up(address.raw_host.decode())
        if any(map(is_private, numbers)) and address.netloc not in approved:
            await context.approve(*_private(address))
            approved.add(address.netloc)
        async with deadline(address.host):
            response, body = await _get(address, numbers)
            if response.has_redirect_location:
                address = _parse(response.headers["location"], address)
                continue
            if not response.is_success:
                raise ToolError(f"{address.host} answered {response.status_code} {response.reason_phrase}.")
            kind = response.headers.get("content-type", "")
            if _is_document(response, body):
                break
            text = await in_background(
                partial(page_text, body[:FETCH_BYTES], kind, response.charset_encoding, str(address))
            )
        return text + (f"\n[Cut after {FETCH_BYTES:,} bytes.]" if len(body) > FETCH_BYTES else "")
    else:
        raise ToolError(f"The page redirects more than {FETCH_REDIRECTS} times.")
    return await stoppable(partial(document_text, BytesIO(body), "The document"))  # It has a time limit of its own.


def _is_document(response: Response, body: bytes | bytearray) -> bool:
    return sends_document(response.headers.get("content-type", ""), response.url.path, bytes(body[:8]))


def is_private(host: str) -> bool:
    """Whether the host is, by its spelling alone, anything but an ordinary address on the internet."""
    host = host.lower().rstrip(".")
    try:
        address = ip_address(host)
    except ValueError:
        try:
            address = IPv4Address(socket.inet_aton(host))  # Also takes forms such as 127.1 and 0x7f000001.
        except OSError, ValueError:
            return host.rpartition(".")[2] == "localhost"
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in ip_network("64:ff9b::/96"):
            address = IPv4Address(address.packed[-4:])
        elif address.is_site_local:
            return True
        else:
            address = address.sixtofour or address
    return not address.is_global or address.is_multicast or address.is_reserved


def _private(address: URL) -> tuple[str, str, str]:
    """The detail, reason and scope of the question."""
    place = address.netloc.decode()
    return str(address), f"{place} is on this machine or a private network", f"on the private host {place}"


def _parse(url: str, base: URL | None = None) -> URL:
    try:
        address = base.join(url) if base else URL(url)
        if address.scheme in ("http", "https") and address.host and 0 <= (address.port or 0) < 65536:
            return address
    except InvalidURL, ValueError:
        pass
    raise ToolError(f"{one_line(url)!r} is not a whole http or https URL.")


async def _look_up(host: str) -> list[str]:
    with suppress(ValueError):
        return [str(ip_address(host))]
    found = await in_background(partial(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM))
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def _get(address: URL, numbers: list[str]) -> tuple[Response, bytes]:
    """Connect to the numbers that were checked. A second look-up, ours or a proxy's, could give others."""
    direct = httpx2.AsyncHTTPTransport()  # Naming a transport turns proxies off and leaves SSL_CERT_FILE in force.
    try:
        async with (
            httpx2.AsyncClient(transport=direct, timeout=httpx2.Timeout(None, connect=FETCH_SECONDS / 4)) as client,
            client.stream(
                "GET",
                address.copy_with(host=numbers[0]),
                headers=_HEADERS | {"Host": address.netloc.decode()},
                extensions={"sni_hostname": address.raw_host.decode()},
            ) as response,
        ):
            return response, await body_of(response) if response.is_success else b""
    except httpx2.ConnectError, httpx2.ConnectTimeout:
        if len(numbers) == 1:
            raise
    return await _get(address, numbers[1:])


async def body_of(response: Response) -> bytes:
    """The body after decompression. A page is longer than FETCH_BYTES only if it was cut."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if not _is_document(response, body):
            if len(body) > FETCH_BYTES:
                break
        elif max(len(body), int(response.headers.get("content-length", 0))) > DOCUMENT_BYTES:
            raise ToolError(f"The document is over the limit of {DOCUMENT_BYTES >> 20} MB.")
    return bytes(body)


@asynccontextmanager
async def deadline(subject: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(FETCH_SECONDS):
            yield
    except TimeoutError:
        raise ToolError(f"{subject} took more than {FETCH_SECONDS:g} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
        raise ToolError(f"{subject} could not be reached: {str(error) or type(error).__name__}.") from None
