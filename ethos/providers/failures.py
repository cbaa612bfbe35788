"""From what a server said to an error that names the cause and the next step."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from ethos.masking import Mask
from ethos.providers.request import ContextOverflowError, KeyRefusedError, Model, ModelError, RejectedError
from ethos.text import one_line, printable

COMPLAINT_CHARS = 400

_OVERFLOW = re.compile(
    r"prompt is too long|context.length.exceeded|maximum context length|exceed_context_size|request_too_large"
    r"|exceeds? (the )?(\w+ )?context|context size has been exceeded|longer than the maximum model length",
    re.IGNORECASE,
)
_WINDOW = re.compile(r"(?:> |context length is |context size \(|'n_ctx': |model length of )(\d{3,})")
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_error", re.IGNORECASE)
_BAD_KEY = re.compile(r"(valid|incorrect) api.key|api.key (is )?(not |in)valid", re.IGNORECASE)  # Gemini and xAI.
_STATUSES = {"invalid_request_error": 400, "invalid_prompt": 400, "authentication_error": 401, "permission_error": 403}


class StatusError(Exception):
    """The server's refusal as it came: the status (None inside a stream), the body and the headers."""


class TransientError(ModelError):
    """Sending the same request again may well work. `wait` is the server's own Retry-After."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


def host(model: Model) -> str:
    """For messages: the address without any password in it."""
    return urlsplit(model.base_url).netloc.rpartition("@")[2]


def complaint(text: str, mask: Mask) -> str:
    """A server's words, fit to show. Keys go first, since cutting could leave half of one."""
    return printable(one_line(mask.hide(text), COMPLAINT_CHARS))


def explain(
    model: Model, status: int | None, body: Any, headers: Mapping[str, str], key_name: str, mask: Mask
) -> ModelError:
    """`status` is None for an error event inside a stream."""
    error = body[0] if isinstance(body, list) and body else body
    while isinstance(error, dict) and error.get("error"):
        error = error["error"]
    fields = error if isinstance(error, dict) else {"message": error}
    said = complaint(str(fields.get("message") or fields.get("detail") or error or "no reason given"), mask).rstrip(".")
    cause = f"{model.id} answered {status}: {said}." if status else f"{model.id} failed in mid-reply: {said}."
    code, everything = fields.get("code"), str(body)
    if status is None:
        numbered = isinstance(code, int) and code in range(400, 600)
        status = code if numbered else _STATUSES.get(str(fields.get("type"))) or _STATUSES.get(str(code))
    status = status or 500

    if status == 413 or (status != 429 and _OVERFLOW.search(everything)):
        window = _WINDOW.search(everything)
        step = "Use /compact, or a model with a larger context window."
        return ContextOverflowError(f"{cause} {step}", int(window[1]) if window else None)
    if status == 402 or _NO_CREDIT.search(everything):
        return ModelError(f"{cause} Add credit to the account, or choose another model with /model.")
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        return KeyRefusedError(f"{cause} Check {key_name}.")
    if status in (408, 409, 429) or status >= 500:
        return TransientError(cause, _retry_after(headers))
    if status == 404 and model.provider == "ollama":
        return ModelError(f"{cause} Fetch it with: ollama pull {model.name}")
    if status in (400, 422):
        return RejectedError(f"{cause} Change the message, or try /undo, /new or another model.")
    return ModelError(f"{cause} Check the model's name, and the base URL and api of {model.provider} ({host(model)}).")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
