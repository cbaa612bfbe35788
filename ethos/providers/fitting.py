"""Cutting a request down to what its model takes."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Literal

from msgspec.structs import replace

from ethos.history.messages import Message, Reasoning, Reply, Result, Text, User
from ethos.providers.listening import thoughts_as_text
from ethos.providers.prompted import with_prompted_tools
from ethos.providers.request import Model, Request
from ethos.providers.stream import as_text

Feature = Literal["effort", "images", "reasoning", "max_tokens", "length cap", "tools", "schema"]

IMAGE_NOTE = "[An image was left out here: this model does not take images, or not this one.]"
NO_TOOLS = (
    "You have no tools here. You cannot read or change files, run commands or save notes: say so if you are asked to."
)

# No list of what each model takes could stay true, so beyond a few old models Ethos goes by the server's refusal.
_NO_EFFORT = re.compile(r"claude-(3|(haiku|sonnet)-4[-.]5|(opus|sonnet)-4($|[-.][01]$|-(1-)?\d{8}))|gpt-[34]")
_NO_MAX_TOKENS = re.compile(r"(^|/)(gpt-[5-9]|o\d)")
_REFUSALS: dict[Feature, str] = {
    "tools": r"(not|n't|endpoints found that) support (tool|function)"
    r"|(tool|function)[\w ]{0,20} (is |are )?not (support|enabled)"
    r"|enable-auto-tool-choice|tools param requires|(unknown|unrecognized|unsupported)[\w ]*:? .?tools\b",
    "schema": r"response.format|json.schema|structured.output|grammar|guided|output_config\.format|text\.format",
    "max_tokens": r"max_tokens.*(use|instead).*max_completion_tokens",
    # A cap that is too low must stay: without it the reply could cost more than is left.
    "length cap": r"^(?!.*(thinking|minimum|at least)).*(max_(completion_|output_)?tokens|in the (completion|output))",
    "effort": r"effort|not support (thinking|reasoning)|think value|parameter: 'reasoning",
    "images": r"'input text'|(?=.*(image|vision|multi-?modal))"
    r"(?=.*(support|not a multi|unknown variant|missing data|exceed|too (large|many)|process|valid|match))",
    "reasoning": r"signature|encrypted.content|reasoning|thinking",
}


def known_lacks(model: Model) -> set[Feature]:
    if model.provider == "local":
        return {"effort", "images"}
    lacks: set[Feature] = {"effort"} if _NO_EFFORT.search(model.name) else set()
    if model.provider != "openrouter" and _NO_MAX_TOKENS.search(model.name):
        lacks.add("max_tokens")
    return lacks


def refused(request: Request, complaint: str) -> Feature | None:
    """The feature of this request that the server complains of, if the request can do without it."""
    for feature, pattern in _REFUSALS.items():
        if re.search(pattern, complaint, re.IGNORECASE) and _without(feature, request) != request:
            return feature
    return None


def fit(request: Request, lacks: Collection[Feature]) -> Request:
    """Each message is changed in the same way every time, so a request still starts with the one before it."""
    request = replace(request, messages=list(request.messages))
    for feature in {*lacks} - {"tools", "schema"}:
        request = _without(feature, request)
    if "tools" in lacks and request.tools:
        request = with_prompted_tools(request) if "schema" not in lacks else _without("tools", request)
    else:
        request = replace(request, messages=thoughts_as_text(request.messages))
    if "schema" in lacks:
        request = _without("schema", request)
    if not request.tools and any(isinstance(message, Result) for message in request.messages):
        return replace(request, messages=list(_narrate(request.messages)))
    return request


def _without(feature: Feature, request: Request) -> Request:
    if feature == "tools":
        messages = thoughts_as_text(request.messages)
        system = f"{request.system}\n\n{NO_TOOLS}".strip()
        return replace(request, tools=(), system=system, messages=messages) if request.tools else request
    if feature == "schema":
        return replace(request, schema=None)
    if feature == "length cap":
        return replace(request, max_output=None)
    if feature == "max_tokens":
        return replace(request, newer_cap=request.model.api == "chat" and bool(request.max_output))
    if feature == "effort":
        return replace(request, model=replace(request.model, effort=""))
    return replace(request, messages=list(map(_no_images if feature == "images" else _no_reasoning, request.messages)))


def _no_images(message: Message) -> Message:
    if isinstance(message, Reply) or not message.images:
        return message
    return replace(message, text="\n".join([message.text, *[IMAGE_NOTE] * len(message.images)]), images=())


def _no_reasoning(message: Message) -> Message:
    if not isinstance(message, Reply):
        return message
    return Reply(tuple(part for part in message.parts if not isinstance(part, Reasoning)))


def _narrate(messages: Sequence[Message]) -> Iterator[Message]:
    """Calls and results as plain text. Some servers refuse the real thing when no tools are declared."""
    after_results = False
    for kind, run in groupby(messages, type):
        if kind is Result:
            results = [message for message in run if isinstance(message, Result)]
            told = (f'<tool_result name="{result.tool}">\n{result.text}\n</tool_result>' for result in results)
            yield User("\n".join(told), tuple(image for result in results for image in result.images))
        else:
            if kind is User and after_results:  # Many chat templates demand that the roles alternate.
                yield Reply((Text("[No reply.]"),))
            for message in run:
                if isinstance(message, Reply) and message.calls:
                    told = (f"[Called {call.name} with {as_text(call.arguments)}]" for call in message.calls)
                    message = Reply((Text("\n".join([message.text, *told]).strip()),))
                yield message
        after_results = kind is Result
