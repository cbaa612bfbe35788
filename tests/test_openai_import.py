"""The quick import of OpenAI's SDK leaves the SDK whole."""

import subprocess
import sys

PROGRAM = """
import sys
from ethos.providers.openai_import import import_openai

import_openai()
assert "openai.types.responses.response" not in sys.modules

import openai
from openai.types import Batch, ChatModel, ErrorObject
from openai.types.responses import Response, ResponseInputParam, FunctionToolParam
from openai.types.responses import *

client = openai.OpenAI(api_key="unused")
assert client.responses.create and client.chat.completions.create and openai.types.responses.Response is Response
print(ResponseOutputText(annotations=[], text="whole", type="output_text").text)
"""


def test_types_that_were_left_out_load_on_demand():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("whole\n", "")
