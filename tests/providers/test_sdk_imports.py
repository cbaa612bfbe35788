"""The quick import of an SDK leaves the SDK whole."""

import subprocess
import sys

import pytest

CONNECT = """
import sys
from ethos.providers.connection import Connection
from ethos.providers.request import Model

Connection(Model("lab", "m", sys.argv[1], "http://127.0.0.1:1"), "")
assert sys.argv[2] not in sys.modules
"""
OPENAI = """
import openai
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
    [("chat", "openai.types.responses.response", OPENAI), ("anthropic", "anthropic.resources", ANTHROPIC)],
    ids=["openai", "anthropic"],
)
def test_what_was_left_out_loads_on_demand(api, left_out, use):
    done = subprocess.run([sys.executable, "-c", CONNECT + use, api, left_out], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("whole\n", "")
