"""The quick import of an SDK leaves the SDK whole."""

import subprocess
import sys

import pytest

from tests.server import fail, say

CONNECT = """
import sys
from ethos.library.settings import Settings
from ethos.providers.client import Clients
from ethos.providers.request import Model

Clients(Settings, None, own_process=True).preload(Model("lab", "m", sys.argv[1], "http://127.0.0.1:1"))
assert sys.argv[2].partition(".")[0] in sys.modules
assert sys.argv[2] not in sys.modules
"""
NOT_OF_ANTHROPIC = "anthropic.types.message" if sys.version_info >= (3, 15) else "anthropic.resources"
OPENAI = """
import openai
openai.api_key = "set before the package was whole"
assert openai.chat.completions.create and openai.api_key.startswith("set before")
from openai.types import Batch, ChatModel, ErrorObject
from openai.types.responses import *

client = openai.OpenAI(api_key="unused")
assert client.responses.create and client.chat.completions.create and openai.types.responses.Response is Response
print(ResponseOutputText(annotations=[], text="whole", type="output_text").text)
"""
ANTHROPIC = """
import anthropic
from anthropic import *
from anthropic.types import Message, TextBlock
from anthropic.types.beta import *

client = Anthropic(api_key="unused")
assert client.messages.create and client.beta.messages.create and anthropic.__version__ and BetaMessage
print(TextBlock(text="whole", type="text").text)
"""


@pytest.mark.parametrize(
    ("api", "left_out", "use"),
    [("chat", "openai.types.responses.response", OPENAI), ("anthropic", NOT_OF_ANTHROPIC, ANTHROPIC)],
    ids=["openai", "anthropic"],
)
def test_what_was_left_out_loads_on_demand(api, left_out, use):
    done = subprocess.run([sys.executable, "-c", CONNECT + use, api, left_out], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("whole\n", "")


ASK = """
import {sdk} as sdk

client = sdk.{client}(api_key="key", base_url="{url}", max_retries=0)
request = dict(model="m", messages=[dict(role="user", content="Hi.")], max_tokens=100)
with client.{resource}.stream(**request) as stream:
    print(stream.{text})
try:
    client.{resource}.create(**request, stream=True)
except sdk.RateLimitError as error:
    print(error.status_code)
"""


@pytest.mark.parametrize(
    ("api", "sdk", "client", "resource", "text"),
    [
        ("chat", "openai", "OpenAI", "chat.completions", "get_final_completion().choices[0].message.content"),
        ("anthropic", "anthropic", "Anthropic", "messages", "get_final_text()"),
    ],
)
def test_a_plugin_can_still_make_typed_calls(ethos, api, sdk, client, resource, text):
    ethos.server.script(say("Whole."), fail(429))
    use = ASK.format(sdk=sdk, client=client, url=ethos.providers[api]["baseUrl"], resource=resource, text=text)
    done = subprocess.run(
        [sys.executable, "-c", CONNECT + use, api, f"{sdk}.resources"], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("Whole.\n429\n", "")


@pytest.mark.parametrize(("api", "sdk"), [("chat", "openai"), ("anthropic", "anthropic")])
def test_a_program_that_imports_ethos_gets_the_sdk_untouched(ethos, api, sdk):
    names = f"import {sdk}; print(dir({sdk}), dir({sdk}.types))"
    plain, after_ethos = (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        for code in (names, f"import ethos; ethos.run('Hi.', model='{api}/m'); {names}")
    )
    assert len(ethos.server.requests) == 1 and after_ethos == plain
