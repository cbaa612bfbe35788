"""Each provider's own rules and habits. The test server follows those of the provider that leads the path: /gemini/v1.

They are written from the providers' documentation and reports, and on purpose not from Ethos's presets.
"""

import re
from dataclasses import dataclass

SKIP = "skip_thought_signature_validator"


@dataclass(frozen=True)
class Dialect:
    refuses: tuple = ()  # Fields of the body, or of a message.
    status: int = 400  # For those.
    bad_efforts: tuple = ()
    call_ids: str = ".*"
    thinks_in: str = "reasoning_content"  # Or reasoning, reasoning_details, content or signature.
    thought: str | None = None  # A pattern for the `reasoning_content` that each message with calls must have.
    user_after_tool: bool = True
    tools_on_chat: bool = True
    counts_unasked: bool = False
    finishes: bool = True  # It sends a `finish_reason`.
    cost: float | None = None


_THREE = ("none", "minimal", "medium", "xhigh")
DIALECTS = {
    "gemini": Dialect(("reasoning_content",), bad_efforts=("minimal",), thinks_in="signature"),
    "deepseek": Dialect(("max_completion_tokens",), bad_efforts=_THREE, thought="(?s).*"),
    "xai": Dialect(bad_efforts=("none",)),
    "groq": Dialect(("reasoning_content",), thinks_in="reasoning"),
    "mistral": Dialect(
        ("stream_options", "max_completion_tokens", "reasoning_content"),
        status=422,
        call_ids="[A-Za-z0-9]{9}",
        thinks_in="content",
        user_after_tool=False,
        counts_unasked=True,
    ),
    "together": Dialect(thinks_in="reasoning"),
    "fireworks": Dialect(),
    "cerebras": Dialect(("reasoning_content",), thinks_in="reasoning"),
    "moonshot": Dialect(bad_efforts=_THREE, thought="(?s).+"),
    "azure": Dialect(tools_on_chat=False),
    "lmstudio": Dialect(),
    "openrouter": Dialect(thinks_in="reasoning_details", cost=0.25),
    "gateway": Dialect(tools_on_chat=False),
    "unfinished": Dialect(finishes=False),
}
PLAIN = Dialect()


def dialect_violation(request):
    """The status and the words with which this provider would refuse, or None."""
    if request.api != "chat":
        return None
    dialect, body = request.dialect, request.body
    if request.tools and not dialect.tools_on_chat:
        return 400, "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses."
    for field in ("store", *dialect.refuses):
        if field in body or any(field in item for item in request.messages):
            return dialect.status, f"{field}: Extra inputs are not permitted"
    if body.get("reasoning_effort") in dialect.bad_efforts:
        return 400, f"Invalid reasoning_effort: {body['reasoning_effort']}"
    roles = " ".join(item["role"] for item in request.messages)
    if not dialect.user_after_tool and "tool user" in roles:
        return 400, "Unexpected role 'user' after role 'tool'"
    for position, item in enumerate(request.messages):
        if item.get("tool_calls") and (problem := _call_violation(request, position, item)):
            return 400, problem
    return None


def _call_violation(request, position, item):
    dialect, calls = request.dialect, item["tool_calls"]
    if not all(re.fullmatch(dialect.call_ids, call["id"]) for call in calls):
        return "Tool call id must be a-z, A-Z, 0-9, with a length of 9."
    thought = item.get("reasoning_content")
    if dialect.thought and (thought is None or not re.fullmatch(dialect.thought, thought)):
        return (
            f"thinking is enabled but reasoning_content is missing in assistant tool call message at index {position}"
        )
    if dialect.thinks_in != "signature":
        return any("extra_content" in call for call in calls) and "extra_content: Extra inputs are not permitted"
    signature = calls[0].get("extra_content", {}).get("google", {}).get("thought_signature")
    if not signature:
        return "Function call is missing a thought_signature in functionCall parts."
    return signature not in (SKIP, request.signatures[position]) and "Corrupted thought signature."


def thought_delta(dialect, piece):
    return {
        "signature": {},
        "content": {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": piece}]}]},
        "reasoning_details": {"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": piece}]},
    }.get(dialect.thinks_in, {dialect.thinks_in: piece})


def text_delta(dialect, piece):
    return {"content": [{"type": "text", "text": piece}] if dialect.thinks_in == "content" else piece}
