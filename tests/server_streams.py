"""The test server's replies in each wire format. A stream is (content events, closing events, an error event)."""

import json

from tests.server_dialects import text_delta, thought_delta

ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error"}
ERROR_TYPES |= {429: "rate_limit_error", 529: "overloaded_error"}


def error_body(api, status, message, code=None):
    error = {"type": ERROR_TYPES.get(status, "api_error"), "message": message}
    return {"type": "error", "error": error} if api == "anthropic" else {"error": error | {"param": None, "code": code}}


def overflow_body(request, window):
    message = {
        "anthropic": f"prompt is too long: {request.tokens} tokens > {window} maximum",
        "responses": "Your input exceeds the context window of this model. Please adjust your input and try again.",
        "chat": f"This model's maximum context length is {window} tokens. "
        f"However, your messages resulted in {request.tokens} tokens.",
    }[request.api]
    return error_body(request.api, 400, message, "context_length_exceeded")


def _event(type, **fields):
    return f"event: {type}\ndata: {json.dumps({'type': type, **fields})}\n\n"


def _split(text, count=2):
    size = -(-len(text) // count) or 1
    return [text[start : start + size] for start in range(0, len(text), size)]


def _pieces(step):
    return step.chunks if isinstance(step.chunks, list) else _split(step.text, step.chunks or 2)


def _thoughts(step, usual="Let me think."):
    return _split(step.reasoning, 100) if isinstance(step.reasoning, str) else _split(usual)


def _signature(request):
    return request.signatures[-1]


def _usage(request, step):
    """Input (all of the prompt), output, cache reads and cache writes."""
    written = sum(map(len, _pieces(step))) + sum(len(arguments) for _, arguments in step.calls)
    usage = {"input": request.tokens, "output": written // 4 + 1, "cache_read": 0, "cache_write": 0}
    given = step.usage or {}
    return [
        given.get(name, count) if isinstance(given, dict) else getattr(given, name) for name, count in usage.items()
    ]


def anthropic(request, step, ids):
    prompt, output, read, written = _usage(request, step)
    usage = {"input_tokens": prompt - read - written, "output_tokens": 1}
    usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    message = {"id": f"msg_{next(ids)}", "type": "message", "role": "assistant", "model": request.model, "content": []}
    parts = []
    if step.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _thoughts(step)]
        deltas.append({"type": "signature_delta", "signature": _signature(request)})
        parts.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if pieces := _pieces(step):
        parts.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces]))
    for name, arguments in step.calls:
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _split(arguments)]
        parts.append(({"type": "tool_use", "id": f"toolu_{next(ids)}", "name": name, "input": {}}, deltas))
    events = [_event("message_start", message=message | {"stop_reason": None, "usage": usage})]
    for index, (block, deltas) in enumerate(parts):
        events.append(_event("content_block_start", index=index, content_block=block))
        events += [_event("content_block_delta", index=index, delta=delta) for delta in deltas]
        events.append(_event("content_block_stop", index=index))
    reasons = {"done": "tool_use" if step.calls else "end_turn", "length": "max_tokens", "paused": "pause_turn"}
    delta = {"stop_reason": reasons.get(step.stop, step.stop), "stop_sequence": None}
    ending = [_event("message_delta", delta=delta, usage={"output_tokens": output}), _event("message_stop")]
    return events, ending, _event("error", error={"type": "overloaded_error", "message": step.error})


def responses(request, step, ids):
    response = {"id": f"resp_{next(ids)}", "object": "response", "created_at": 0, "model": request.model}
    events, items = [_event("response.created", response=response | {"status": "in_progress", "output": []})], []

    def add(item, empty, kind="", pieces=()):
        where = {"output_index": len(items)}
        events.append(_event("response.output_item.added", item=item | empty, **where))
        if item["type"] == "message":
            where["content_index"] = 0
            part = {"type": "output_text", "text": "", "annotations": []}
            events.append(_event("response.content_part.added", item_id=item["id"], part=part, **where))
        events.extend(_event(f"response.{kind}.delta", item_id=item["id"], delta=piece, **where) for piece in pieces)
        events.append(_event("response.output_item.done", item=item, output_index=len(items)))
        items.append(item)

    if step.reasoning:
        item = {"type": "reasoning", "id": f"rs_{next(ids)}", "summary": [], "encrypted_content": _signature(request)}
        add(item, {"encrypted_content": None}, "reasoning_summary_text", _thoughts(step))
    if pieces := _pieces(step):
        item = {"type": "message", "id": f"msg_{next(ids)}", "role": "assistant", "status": "completed"}
        item["phase"] = "commentary" if step.calls else "final_answer"
        item["content"] = [{"type": "output_text", "text": "".join(pieces), "annotations": []}]
        add(item, {"content": []}, "output_text", pieces)
    for name, arguments in step.calls:
        item = {"type": "function_call", "id": f"fc_{next(ids)}", "call_id": f"call_{next(ids)}", "name": name}
        pieces = [] if "whole" in step.odd else _split(arguments)
        add(item | {"arguments": arguments}, {"arguments": ""}, "function_call_arguments", pieces)
    prompt, output, read, written = _usage(request, step)
    usage = {"input_tokens": prompt, "output_tokens": output, "total_tokens": prompt + output}
    usage["input_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
    reason = {"length": "max_output_tokens", "refusal": "content_filter"}.get(step.stop)
    status = "incomplete" if reason else "completed"
    response |= {"status": status, "output": items, "usage": usage, "incomplete_details": reason and {"reason": reason}}
    error = _event("error", code="server_error", message=step.error)
    return events, [_event(f"response.{status}", response=response)], error


def _chat_calls(step, ids):
    odd, calls = step.odd.split(), []
    for number, (name, arguments) in enumerate(step.calls):
        index = {} if "no_index" in odd else {"index": 0 if "same_index" in odd else number}
        id = {} if "no_ids" in odd else {"id": "call_0" if "same_id" in odd else f"call_{next(ids)}"}
        first = json.loads(arguments) if "object" in odd else arguments if "whole" in odd else ""
        deltas = [index | id | {"type": "function", "function": {"name": name, "arguments": first}}]
        for piece in _split(arguments, 3) if first == "" else ():
            again = {"name": name} if "repeat_name" in odd else {}
            fresh = {"id": f"call_{next(ids)}"} if "fresh_ids" in odd else {}
            deltas.append(index | fresh | {"function": again | {"arguments": piece}})
        calls.append(deltas)
    placed = [(place, delta) for deltas in calls for place, delta in enumerate(deltas)]
    return [delta for _, delta in (sorted(placed, key=lambda pair: pair[0]) if "interleaved" in odd else placed)]


def _chat_usage(request, step):
    prompt, output, read, written = _usage(request, step)
    usage = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
    usage |= {"cost": request.dialect.cost} if request.dialect.cost else {}
    return usage | {"prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written}}


def chat(request, step, ids):
    head = {"id": f"chatcmpl-{next(ids)}", "object": "chat.completion.chunk", "created": 0, "model": request.model}

    def data(**fields):
        return f"data: {json.dumps(head | fields)}\n\n"

    def chunk(finish=None, **delta):
        return data(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    events, dialect = [chunk(role="assistant", content="")], request.dialect
    if step.reasoning:
        request.thoughts.add((step.reasoning, _signature(request)))
        events += [chunk(**thought_delta(dialect, piece)) for piece in _thoughts(step, _signature(request))]
    events += [chunk(**text_delta(dialect, piece)) for piece in _pieces(step)]
    deltas = _chat_calls(step, ids)
    if deltas and dialect.thinks_in == "signature":
        deltas[0]["extra_content"] = {"google": {"thought_signature": _signature(request)}}
    events += [chunk(tool_calls=[delta]) for delta in deltas]
    reasons = {"length": "length", "refusal": "content_filter"}
    ending = [chunk(reasons.get(step.stop, "tool_calls" if step.calls else "stop"))] if dialect.finishes else []
    if dialect.counts_unasked or (request.body.get("stream_options") or {}).get("include_usage"):
        ending.append(data(choices=[], usage=_chat_usage(request, step)))
    return events, [*ending, "data: [DONE]\n\n"], data(error={"code": 500, "message": step.error})


def whole_chat_reply(request, step):
    """Ethos always streams. Other programs that are measured against this server do not."""
    choice = {"index": 0, "message": {"role": "assistant", "content": "".join(_pieces(step))}, "finish_reason": "stop"}
    head = {"id": "chatcmpl-0", "object": "chat.completion", "created": 0, "model": request.model}
    return head | {"choices": [choice], "usage": _chat_usage(request, step)}


STREAMS = {"anthropic": anthropic, "responses": responses, "chat": chat}
