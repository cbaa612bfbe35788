"""How the test server reads a request, and what it refuses."""

import hashlib
import json
import re
from functools import cached_property

from tests.server_dialects import DIALECTS, PLAIN

CALL_IDS = {"anthropic": r"[\w-]+", "responses": r"[\w-]{1,64}", "chat": r"[\w-]{1,40}"}
SYSTEM_ROLES = ("system", "developer")
# With no tools declared, Ethos tells of earlier results in words.
NARRATED_RESULT = re.compile(r'<tool_result name="[^"]*">\n(.*?)\n</tool_result>', re.DOTALL)


class Recorded:
    """One request. `headers` has lower-case names, and `time` is time.monotonic() on its arrival."""

    def __init__(self, api, path, raw, headers, time):
        self.api, self.path, self.raw, self.headers, self.time = api, path, raw, headers, time
        self.tokens = len(raw) // 4
        self.dialect = DIALECTS.get(path.lstrip("/").partition("/")[0], PLAIN)
        self.thoughts = set()  # The reasoning that the server has written in words, each with its signature.

    def __repr__(self):
        return f"<{self.api} request {self.raw[-300:]!r}>"

    @cached_property
    def body(self):
        return json.loads(self.raw)

    @property
    def model(self):
        return self.body["model"]

    @cached_property
    def items(self):
        items = self.body["input" if self.api == "responses" else "messages"]
        return [{"role": "user", "content": items}] if isinstance(items, str) else items

    @cached_property
    def messages(self):
        return [item for item in self.items if item.get("role") not in SYSTEM_ROLES]

    @cached_property
    def system(self):
        texts = [item["content"] for item in self.items if item.get("role") in SYSTEM_ROLES]
        return "\n\n".join(map(text_of, filter(None, [self.body.get("system"), self.body.get("instructions"), *texts])))

    @property
    def tools(self):
        return [tool.get("function", tool).get("name") for tool in self.body.get("tools") or ()]

    @property
    def results(self):
        found = []
        for item in self.messages:
            for kind, _, text in facts(item):
                if kind == "result":
                    found.append(text)
                elif kind == "text" and item["role"] == "user" and not self.tools:
                    found += NARRATED_RESULT.findall(text)
        return found

    @property
    def last_user(self):
        texts = (text_of(item["content"]) for item in reversed(self.messages) if item.get("role") == "user")
        return next(filter(None, texts), "")

    @cached_property
    def signatures(self):
        """What reasoning must carry at each position: a hash of the model and of all that comes before."""
        digest = hashlib.sha256(json.dumps([self.api, self.model, self.system, self.body.get("tools")]).encode())
        found = []
        for item in self.messages:
            found.append("signed-" + digest.hexdigest()[:24])
            digest.update(json.dumps(item).encode())
        return [*found, "signed-" + digest.hexdigest()[:24]]


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content):
    return "\n".join(block["text"] for block in blocks(content) if "text" in block)


def facts(item):
    """One wire item of any API as (kind, call id, text), where kind is text, image, call, result or reasoning."""
    if item.get("type") == "reasoning":
        yield "reasoning", None, item.get("encrypted_content")
    elif item.get("type") == "function_call":
        yield "call", item["call_id"], item["arguments"]
    elif item.get("type") == "function_call_output":
        yield "result", item["call_id"], text_of(item["output"])
    elif item["role"] == "tool":
        yield "result", item["tool_call_id"], text_of(item["content"])
    else:
        details = (detail["text"] for detail in item.get("reasoning_details", ()))
        for thought in (item.get("reasoning_content", ""), item.get("reasoning", ""), *details):
            if thought.strip():  # A blank one is a placeholder.
                yield "reasoning", None, thought
        for block in blocks(item.get("content") or None if item.get("tool_calls") else item.get("content")):
            match block["type"]:
                case "text" | "input_text" | "output_text":
                    yield "text", None, block["text"]
                case "image" | "input_image" | "image_url":
                    yield "image", None, ""
                case "thinking":
                    yield "reasoning", None, block["signature"]
                case "tool_use":
                    yield "call", block["id"], json.dumps(block["input"])
                case "tool_result":
                    yield "result", block["tool_use_id"], text_of(block.get("content"))
                case other:
                    raise ValueError(f"unknown block type {other}")
        for made in item.get("tool_calls") or ():
            yield "call", made["id"], made["function"]["arguments"]


def violation(request):
    """Why a real server would answer 400, or None."""
    if not request.messages:
        return "no messages"
    if request.api == "chat" and any(item["role"] in SYSTEM_ROLES for item in request.items[1:]):
        return "a system message that is not the first message"
    if request.api == "anthropic":
        if "max_tokens" not in request.body:
            return "max_tokens is required"
        if len(request.items) != len(request.messages) or request.items[0]["role"] != "user":
            return "messages must start with the user, and hold no system role"
        if request.items[-1]["role"] != "user":
            return "the conversation must end with a user message"
        for block in (block for item in request.items for block in blocks(item["content"])):
            if block.get("is_error") and any(part["type"] != "text" for part in blocks(block["content"])):
                return "all content must be type text if is_error is true"
        if "thinking" in request.body and re.search(r"claude-(3|\w+-4($|-[0-5]))", request.model):
            return "adaptive thinking is not supported on this model"
    if len(set(request.tools)) != len(request.tools):
        return "a repeated tool name"
    return _history_violation(request)


def _history_violation(request):
    seen, waiting, answering = set(), set(), False
    for position, item in enumerate(request.messages):
        found = list(facts(item))
        if not found:
            return f"item {position} is empty"
        if found[-1][0] == "reasoning":
            following = request.messages[position + 1 : position + 2] if request.api == "responses" else []
            if not following or following[0].get("role") == "user":
                return f"reasoning with nothing after it in item {position}"
        # One Responses reply is several items; on the other APIs the results must come in the very next ones.
        if request.api != "responses" and waiting:
            answering = True
        for kind, id, text in found:
            if kind in ("text", "result") and not text.strip():
                return f"blank text in item {position}"
            if kind == "result":
                if id not in waiting:
                    return f"a result with no call: {id}"
                waiting.remove(id)
                answering = bool(waiting)
            elif waiting and (answering or item.get("role") == "user"):
                return f"unanswered calls: {sorted(waiting)}"
            elif kind == "call":
                if id in seen or not re.fullmatch(CALL_IDS[request.api], id, re.ASCII):
                    return f"a bad or repeated call id: {id!r}"
                if request.api == "anthropic" and not request.tools:
                    return "tool history with no tools declared"
                if not isinstance(json.loads(text), dict):
                    return f"the arguments of {id} are not an object"
                seen.add(id)
                waiting.add(id)
            elif kind == "reasoning":
                signature = request.signatures[position]
                if text != signature and (text, signature) not in request.thoughts:
                    return f"the reasoning in item {position} is foreign, or its prefix has changed"
        if request.api == "anthropic" and answering:
            break
    return f"unanswered calls: {sorted(waiting)}" if waiting else None
