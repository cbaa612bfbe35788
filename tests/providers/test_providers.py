"""The real SDKs against the strict server, on each of the three APIs."""

import asyncio
import random
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from ethos.errors import EthosError
from ethos.history.messages import Call, Image, Reasoning, Reply, Result, Text, Usage, User
from ethos.library.settings import ProviderSettings, Settings
from ethos.providers import attempt, client, connection
from ethos.providers.attempt import APIS
from ethos.providers.client import Clients
from ethos.providers.fitting import IMAGE_NOTE
from ethos.providers.models import resolve
from ethos.providers.request import ContextOverflowError, ModelError, RejectedError, Request, ToolSpec
from ethos.providers.stream import encode
from tests.server import Server, call, fail, raw_call, say
from tests.server_rules import Recorded, violation
from tests.server_streams import STREAMS

TOOLS = [ToolSpec(name, "A tool.", {"type": "object", "properties": {}}) for name in ("read_file", "list_dir")]
PICTURE = Image("image/png", "cGljdHVyZQ==")
KEY = "lab-key-123456"


class Lab:
    """A server, and clients that know it as the provider `lab`."""

    def __init__(self, server, runner, api):
        self.server, self.run, self.api = server, runner.run, api
        self.url = server.url if api == "anthropic" else f"{server.url}/v1"
        self.configure(api_key=KEY)
        self.clients = Clients(lambda: self.settings, Path.cwd())
        self.shown, self.retries = [], []

    def configure(self, provider="lab", **fields):
        self.settings = Settings(providers={provider: ProviderSettings(self.api, **{"base_url": self.url} | fields)})

    def asking(self, *messages, model="lab/m", system="Be brief.", tools=TOOLS, on_text=None):
        request = Request(resolve(model, self.settings, None), system, messages or [User("Hi")], tools, "talk-1")
        return self.clients.complete(request, on_text or self.shown.append, lambda *retry: self.retries.append(retry))

    def ask(self, *messages, **options):
        return self.run(self.asking(*messages, **options))

    def window(self, model, tokens):
        return self.run(self.clients.context_window(resolve(model, self.settings, None), tokens))


@pytest.fixture(params=APIS)
def lab(request, monkeypatch):
    monkeypatch.setattr(client, "BACKOFF_SECONDS", 0.001)
    with Server() as server, asyncio.Runner() as runner:
        lab = Lab(server, runner, request.param)
        yield lab
        runner.run(lab.clients.aclose())
        assert not server.rejected


only_chat = pytest.mark.parametrize("lab", ["chat"], indirect=True)


def answered(reply, text="done", **fields):
    return [reply, *(Result(made.id, made.name, text, **fields) for made in reply.calls)]


def test_text_is_streamed_and_counted(lab):
    usage = Usage(input=100, output=7, cache_read=60, cache_write=30)
    lab.server.script(say("Grüße 🌍", usage=usage))
    completion = lab.ask()
    assert (completion.reply.text, completion.usage, completion.stop) == ("Grüße 🌍", usage, "done")
    assert "".join(lab.shown) == "Grüße 🌍"
    sent = lab.server.requests[0]
    assert (sent.system, sent.tools, sent.last_user) == ("Be brief.", ["read_file", "list_dir"], "Hi")


def test_text_is_shown_before_the_reply_ends(lab):
    release = threading.Event()
    lab.server.script(say("early", stall=release))
    assert lab.ask(on_text=lambda text: release.set()).reply.text == "early"


def test_twenty_steps_replay_reasoning_and_only_grow_on_one_connection(lab):
    lab.server.respond = lambda _: say("Looking.", [call("read_file", path="a"), call("list_dir")], reasoning=True)
    history = [User("Go")]
    for step in range(20):
        history += answered(lab.ask(*history).reply, failed=step == 3)
        history += [User("And this.")] if step % 7 == 0 else []
    assert [type(part) for part in history[1].parts] == [Reasoning, Text, Call, Call]
    assert all(re.fullmatch("[A-Za-z0-9]{9}", made.id) for made in history[1].calls)
    raws = [request.raw for request in lab.server.requests]
    assert all(later.startswith(raws[number][:-2]) for number, later in enumerate(raws[1:]))
    assert raws[-1].count(b"signed-") == 19
    assert lab.server.connections == 1


def test_refused_reasoning_is_left_out_so_the_conversation_goes_on(lab):
    lab.server.script(say("One", reasoning=True))
    history = [User("Hi"), lab.ask().reply, User("Again")]
    assert lab.ask(*history, system="Another identity.").reply.text == "ok"
    assert "prefix has changed" in lab.server.rejected.pop()


def test_tool_history_is_safe_with_no_tools(lab):
    lab.server.script(say(calls=[call("read_file", path="a")]))
    lab.ask(User("Hi"), *answered(lab.ask().reply, "contents"), User("And?"), tools=[])
    sent = lab.server.requests[-1]
    assert (sent.tools, sent.results, sent.last_user) == ([], ["contents"], "And?")
    assert [message["role"] for message in sent.messages] == ["user", "assistant"] * 2 + ["user"]


@pytest.mark.parametrize("step", [say(""), say(" \n"), say(reasoning=True)])
def test_an_empty_reply_has_no_parts(lab, step):
    lab.server.script(step)
    assert lab.ask().reply.parts == ()


def test_surrogates_are_mended_in_both_directions(lab):
    lab.server.script(say(chunks=["a\ud83c", "\udf0d b\udc80"]))
    assert lab.ask(User("caf\udce9")).reply.text == "a🌍 b\ufffd"
    assert lab.server.requests[0].last_user == "caf\ufffd"


def test_arguments_that_are_not_a_whole_object_are_marked(lab):
    texts = ['{"path": "a', "[1]", '{"a": "\\ud800"}', '{"a":' * 5000, ""]
    lab.server.script(say(calls=[raw_call("read_file", text) for text in texts]))
    reply = lab.ask().reply
    assert [bool(made.problem) for made in reply.calls] == [True, True, True, True, False]
    lab.server.script(say(calls=[raw_call("a b.c", "")], stop="length"))
    cut = lab.ask(User("Hi"), *answered(reply))
    assert (cut.stop, cut.reply.calls[0].name) == ("length", "a_b_c")
    assert "cut off" in cut.reply.calls[0].problem


def test_a_refusal_is_told_apart(lab):
    lab.server.script(say("No.", stop="refusal"))
    assert lab.ask().stop == "refusal"


ODD = ["same_index", "no_index", "no_ids", "same_id", "fresh_ids", "repeat_name", "whole", "object", "interleaved"]
ODD += ["same_index no_ids", "no_index no_ids whole", "same_index same_id", "same_index fresh_ids"]
ODD += ["same_index no_ids repeat_name", "fresh_ids repeat_name", "interleaved no_ids", "same_index same_id object"]


@pytest.mark.parametrize(("api", "odd"), [("anthropic", ""), ("responses", "whole"), *(("chat", odd) for odd in ODD)])
def test_calls_are_assembled_however_they_are_labelled_and_cut(api, odd):
    chance = random.Random(odd)
    request = Recorded(api, "", b'{"model": "m", "messages": [], "input": []}', {}, 0)
    for _ in range(30):
        wanted = [
            (chance.choice(["read_file", "list_dir"]), chance.choice([{}, {"path": "é}"}, {"a": {"b": [1]}, "c": 2}]))
            for _ in range(chance.randint(1, 4))
        ]
        step = say("Ünïcode", [call(name, **arguments) for name, arguments in wanted], odd=odd)
        content, ending, _ = STREAMS[api](request, step, iter(range(999)))
        data = "".join(content + ending).replace("\n", chance.choice(["\n", "\r\n"])).replace("\\u00dc", "Ü").encode()
        reader = APIS[api][2]()
        while data:
            size = chance.randint(1, 200)
            reader.feed(data[:size])
            data = data[size:]
        reply = reader.completion().reply
        assert reader.finished and reply.text == "Ünïcode"
        assert [(made.name, made.arguments) for made in reply.calls] == wanted
        assert len({made.id for made in reply.calls}) == len(wanted)


def test_openrouters_signed_reasoning_is_joined_into_blocks():
    reader = APIS["chat"][2]()
    for fields in ({"text": "a"}, {"text": "b"}, {"signature": "s"}):
        delta = {"reasoning_details": [{"type": "reasoning.text", "index": 0, **fields}]}
        reader.take({"choices": [{"delta": delta}]})
    reader.take({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]})
    block = {"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}
    assert reader.completion().reply.parts == (Reasoning({"reasoning_details": [block]}), Text("Hi"))


def test_failed_attempts_are_retried_and_leave_nothing_behind(lab):
    half = {"text": "half", "calls": [call("list_dir")]}
    lab.server.script(fail(529), say(**half, cut=True), say(**half, cut="drop"), say(**half, error="Overloaded"), "all")
    reply = lab.ask().reply
    assert (reply.text, reply.calls, len(lab.retries)) == ("all", [], 4)


def test_keep_alives_are_not_progress(lab, monkeypatch):
    monkeypatch.setattr(attempt, "STALL_SECONDS", 0.1)
    lab.server.script(say("half", stall=True))
    assert lab.ask().reply.text == "ok"
    assert "sent nothing" in lab.retries[0][0]


def test_retries_are_bounded_and_follow_retry_after(lab):
    lab.server.respond = lambda _: fail(429, "Slow down", {"Retry-After": "0.002"})
    with pytest.raises(ModelError, match=r"429: Slow down.*attempt 5"):
        lab.ask()
    assert [seconds for _, seconds in lab.retries] == [0.002] * client.RETRIES
    lab.server.script(fail(429, headers={"Retry-After": "3600"}))
    with pytest.raises(ModelError, match="3,600 seconds"):
        lab.ask()


def test_lasting_failures_are_reported_at_once_without_the_key(lab):
    steps = {401: "apiKey", 404: "model's name", 400: "/undo", 402: "credit", 307: "base URL", 200: "with a stream"}
    for status, step in steps.items():
        lab.server.script(fail(status, f"Bad {KEY} \x1b[2J", {"Location": lab.url}))
        with pytest.raises(ModelError, match=step) as caught:
            lab.ask()
        assert KEY not in str(caught.value) and "\x1b" not in str(caught.value)
        assert isinstance(caught.value, RejectedError) == (status == 400)
    assert not lab.retries


def test_a_server_that_has_stopped_is_named(lab):
    with Server() as stopped:
        lab.configure(base_url=stopped.url)
    with pytest.raises(ModelError, match=r"Could not connect to 127\.0\.0\.1.*Start the server"):
        lab.ask()
    assert not lab.retries


def test_a_closed_idle_connection_is_replaced_quietly(lab):
    lab.ask()
    lab.server.hang_up()
    assert lab.ask().reply.text == "ok" and not lab.retries


def test_overflow_is_recognised_and_its_window_kept(lab):
    lab.server.window = 500
    with pytest.raises(ContextOverflowError) as caught:
        lab.ask(User("word " * 1000))
    assert caught.value.window == lab.window("lab/m", 1) == (None if lab.api == "responses" else 500)


@only_chat
def test_an_endless_reply_is_stopped(lab, monkeypatch):
    monkeypatch.setattr(connection, "STREAM_BYTES", 1000)
    lab.server.script("word " * 500)
    with pytest.raises(ModelError, match="1,000 bytes"):
        lab.ask()


def test_a_cancelled_reply_leaves_the_client_usable(lab):
    async def interrupt():
        task = asyncio.create_task(lab.asking(on_text=lambda text: task.cancel()))
        await asyncio.wait([task])
        return task.cancelled()

    lab.server.script(say("half", stall=True))
    assert lab.run(interrupt())
    assert lab.ask().reply.text == "ok"


@only_chat
def test_a_failure_to_show_text_reaches_the_caller(lab):
    def closed_pipe(text):
        raise BrokenPipeError

    lab.server.script(say("half", stall=True))
    with pytest.raises(BrokenPipeError):
        lab.ask(on_text=closed_pipe)


def test_images_are_sent_until_the_model_refuses_them(lab):
    lab.server.script(say(calls=[call("read_file"), call("read_file")]))
    history = [User("Look", (PICTURE,)), *answered(lab.ask().reply, images=(PICTURE,))]
    lab.ask(*history)
    assert lab.server.requests[-1].raw.count(PICTURE.base64.encode()) == 3
    lab.server.script(fail(500, "image input is not supported"))
    lab.ask(*history)
    lab.ask(*history)
    for sent in lab.server.requests[-2:]:
        assert PICTURE.base64.encode() not in sent.raw and sent.raw.count(IMAGE_NOTE.encode()) == 3
    assert len(lab.retries) == 1


def test_effort_goes_only_to_models_that_take_it(lab):
    lab.server.script("ok", "ok", "ok", fail(400, "Unsupported parameter: reasoning_effort"))
    for model in ("lab/m", "lab/claude-haiku-4-5@high", "lab/claude-opus-4-8@high", "lab/m@high", "lab/m@high"):
        lab.ask(model=model)
    assert [b'effort":"high"' in sent.raw for sent in lab.server.requests] == [False, False, True, True, False, False]


def test_the_prompt_cache_is_on(lab):
    lab.configure("openrouter", api_key=KEY)
    lab.ask(model="openrouter/anthropic/claude-sonnet-5.6")
    body = lab.server.requests[0].body
    assert body["prompt_cache_key"] == "talk-1" if lab.api == "responses" else body["cache_control"]


def test_a_third_party_gets_nothing_from_the_sdks_variables(lab, monkeypatch):
    for maker in ("OPENAI", "ANTHROPIC"):
        for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{maker}_{name}", "private-value")
        monkeypatch.setenv(f"{maker}_CUSTOM_HEADERS", "X-Team: private-value\nAuthorization: Bearer private-value")
    lab.configure()
    lab.ask()
    assert "private" not in str(lab.server.requests[0].headers)


def test_a_maker_gets_its_usual_key(lab, monkeypatch):
    maker = "anthropic" if lab.api == "anthropic" else "openai"
    lab.configure(maker)
    with pytest.raises(EthosError, match=f"{maker.upper()}_API_KEY"):
        lab.ask(model=f"{maker}/m")
    monkeypatch.setenv(f"{maker.upper()}_API_KEY", "usual-key\n")
    lab.ask(model=f"{maker}/m")
    assert "usual-key" in str(lab.server.requests[0].headers)


@only_chat
def test_a_new_key_and_address_apply_together(lab):
    request = Request(resolve("lab/m", lab.settings, None), "", [User("Hi")])
    lab.ask()
    with Server() as other:
        lab.configure(base_url=other.url, api_key="second-key")
        lab.run(lab.clients.complete(request, print, print))
    assert other.requests[0].headers["authorization"] == "Bearer second-key" and len(lab.server.requests) == 1


@only_chat
def test_the_window_comes_from_settings_then_the_server_then_the_catalogue(lab):
    assert lab.window("lab/m", 1000) is lab.window("lab/claude-opus-4-8", 50_000) is None
    assert lab.server.connections == 0
    assert lab.window("lab/claude-opus-4-8", 500_000) == 1_000_000
    lab.server.lookups.clear()
    lab.server.pages["/props"] = {"default_generation_settings": {"n_ctx": 8192}}
    assert lab.window("lab/m", 5000) == lab.window("lab/m", 6000) == 8192
    assert lab.server.lookups == ["/props"]
    lab.configure(context_window=1234)
    assert lab.window("lab/m", 1) == 1234


@only_chat
def test_ollama_is_never_sent_what_it_would_cut_or_refuse(lab, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", lab.server.url)
    loaded = []
    lab.server.pages = {
        "/api/show": {"capabilities": ["completion", "tools"]},
        "/api/ps": {"models": loaded},
        "/api/generate": lambda _: loaded.append({"name": "qwen:latest", "context_length": 2048}) or {},
    }
    assert lab.window("ollama/qwen", 10) == 2048
    lab.ask(User("Look", (PICTURE,)), model="ollama/qwen@high")
    assert "reasoning_effort" not in lab.server.requests[0].body and IMAGE_NOTE in lab.server.requests[0].last_user
    with pytest.raises(ContextOverflowError, match="OLLAMA_CONTEXT_LENGTH"):
        lab.ask(User("word " * 2000), model="ollama/qwen")
    assert len(lab.server.requests) == 1


PRELOAD = """
import asyncio, sys
from ethos.history.messages import User
from ethos.library.settings import Settings
from ethos.providers.client import Clients
from ethos.providers.request import Model, Request

async def main():
    clients, model = Clients(Settings, None, own_process=True), Model("lab", "m", "chat", sys.argv[1])
    assert "openai" not in sys.modules
    clients.preload(model)
    before = set(sys.modules)
    await clients.complete(Request(model, "", [User("Hi")]), len, print)
    print(sorted(set(sys.modules) - before), {"anthropic", "genai_prices"} & before)

asyncio.run(main())
"""


def test_preloading_imports_all_that_a_request_needs_and_no_more():
    with Server() as server:
        done = subprocess.run([sys.executable, "-c", PRELOAD, server.url], capture_output=True, text=True)
        assert (done.stdout, done.stderr, server.connections) == ("[] set()\n", "", 1)


@pytest.mark.parametrize("api", APIS)
def test_the_test_server_is_strict(api):
    made = Reply((Call("a", "read_file", {}), Call("b", "read_file", {})))
    first, second = Result("a", "read_file", "x"), Result("b", "read_file", "x")
    odd_id = [Reply((Call("a.b", "read_file", {}),)), Result("a.b", "read_file", "x")]
    model = resolve("ollama/m", Settings(), None)

    def verdict(*messages):
        body = APIS[api][1](Request(model, "System.", [User("Hi"), *messages], TOOLS))
        return violation(Recorded(api, "", encode(body), {}, 0))

    assert verdict(made, first, second, User("More")) is None
    assert "unanswered" in verdict(made, first)
    assert "unanswered" in verdict(made, first, User("Wait"), second)
    assert "unanswered" in verdict(made, User("Wait"), first, second)
    assert "no call" in verdict(first)
    assert "blank" in verdict(Reply((Text(" "),)), User("More"))
    assert "repeated call id" in verdict(made, first, second, made, first, second)
    assert "bad or" in verdict(*odd_id)
