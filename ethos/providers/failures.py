"""From what a server said to an error that names the cause and the next step."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import msgspec

from ethos.masking import Mask
from ethos.patterns import pattern
from ethos.providers.overflow import is_overflow, stated_window
from ethos.providers.presets import dialect
from ethos.providers.request import (
    ContextOverflowError,
    ImageError,
    KeyRefusedError,
    Model,
    ModelError,
    RejectedError,
    TooLargeError,
)
from ethos.text import one_line, printable

COMPLAINT_CHARS = 400

_NO_CREDIT = pattern(
    r"insufficient.(quota|balance|credit|funds)|credit balance|billing_error|exceeded_current_quota", re.IGNORECASE
)
_OVER_THE_PLAN = pattern(r"request too large.*\([A-Z]*TP[MD]\)", re.IGNORECASE)
_MANY_IMAGES = pattern(
    r"too (many|much) (image|media)|(most|maximum|than|to) (of )?\d+ image|number of image", re.IGNORECASE
)
_ONE_IMAGE = pattern(
    r"^(?!.*(missing data|not a multi|unknown variant|certain models|image input|(not|n't) support (image|vision)))"
    r"(?=.*image).*(exceed|too (large|big|small)|process|match|corrupt|decod|dimension|pixel|format|load"
    r"|(valid|unsupported) (base64 )?image\b|image( data)? is (not |in)valid)",
    re.IGNORECASE,
)
_WAIT_IN_BODY = pattern(r"(?:retryDelay': '|(?:try again|retry) in )(\d+(?:\.\d+)?)s\b")
_BAD_KEY = pattern(r"(valid|incorrect) api.key|api.key (is )?(not |in)valid", re.IGNORECASE)  # Gemini and xAI.
_STATUSES = {"invalid_request_error": 400, "invalid_prompt": 400, "authentication_error": 401, "permission_error": 403}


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
    fields = _error_fields(body)
    said = complaint(_words(fields), mask).rstrip(".")
    cause = f"{model.id} answered {status}: {said}." if status else f"{model.id} failed in mid-reply: {said}."
    code = fields.get("code")
    if status is None:
        numbered = isinstance(code, int) and code in range(400, 600)
        status = code if numbered else _STATUSES.get(str(fields.get("type"))) or _STATUSES.get(str(code))
    error = _classify(model, status or 500, cause, said, str(body), headers, key_name)
    error.said = said
    return error


def _error_fields(body: Any) -> dict[str, Any]:
    error = body[0] if isinstance(body, list) and body else body
    while isinstance(error, dict) and error.get("error"):
        error = error["error"]
    return error if isinstance(error, dict) else {"message": error}


def _words(fields: dict[str, Any]) -> str:
    """OpenRouter says only that the provider failed, and puts the provider's own error in `metadata.raw`."""
    if isinstance(metadata := fields.get("metadata"), dict) and (raw := metadata.get("raw")):
        with suppress(ValueError, TypeError):
            raw = msgspec.json.decode(raw)
        return _words(_error_fields(raw))
    if "message" in fields or "detail" in fields:
        return str(fields.get("message") or fields.get("detail") or "no reason given")
    return str(fields or "no reason given")


def _classify(
    model: Model, status: int, cause: str, said: str, body: str, headers: Mapping[str, str], key_name: str
) -> ModelError:
    rejected = status in (400, 422)
    if (status == 413 and "(TPM)" in body) or _OVER_THE_PLAN.search(body):
        return ModelError(f"{cause} That is a limit of your plan. Use /compact, a higher plan, or another model.")
    if status == 413 or "request_too_large" in body:
        return TooLargeError(f"{cause} The request has more bytes than the server takes. Use /compact or /new.")
    if status == 402 or _NO_CREDIT.search(body):
        return ModelError(f"{cause} Add credit to the account, or choose another model with /model.")
    if status != 429 and is_overflow(said, body, rejected):
        step = "Use /compact, or a model with a larger context window."
        return ContextOverflowError(f"{cause} {step}", stated_window(body))
    if status in (401, 403) or (rejected and _BAD_KEY.search(said)):
        return KeyRefusedError(f"{cause} Check {key_name}.")
    if (rejected or status == 500) and ((many := _MANY_IMAGES.search(said)) or _ONE_IMAGE.search(said)):
        return ImageError(f"{cause} Try /undo, /new or another model.", bool(many))
    should_retry = headers.get("x-should-retry")
    if should_retry == "true" or status in (408, 409, 429) or status >= 500:
        if should_retry == "false":
            return ModelError(f"{cause} It says that a retry will not help. Choose another model with /model.")
        return TransientError(cause, _retry_after(headers, body))
    if status == 404 and model.name and (fetch := dialect(model).fetch):
        return ModelError(f"{cause} Fetch it with: {fetch} {model.name}")
    if rejected:
        return RejectedError(f"{cause} Change the message, or try /undo, /new or another model.")
    name = "the model's name, and " if model.name else ""
    return ModelError(f"{cause} Check {name}the base URL and api of {model.provider} ({host(model)}).")


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) / per_second
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    found = _WAIT_IN_BODY.search(body)
    return float(found[1]) if found else None
