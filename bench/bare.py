"""The least that a one-shot can do on an official SDK, tuned as Ethos is. Arguments: the API and the server's URL."""

import gc
import sys

gc.disable()
api, url = sys.argv[1:]
if api == "anthropic":
    from anthropic import Anthropic

    messages = Anthropic(api_key="dummy", base_url=url).messages
    for event in messages.create(
        model="mock", max_tokens=99, messages=[{"role": "user", "content": "hi"}], stream=True
    ):
        if event.type == "content_block_delta" and event.delta.type == "text_delta":
            print(event.delta.text, end="")
else:
    from openai import OpenAI

    client = OpenAI(api_key="dummy", base_url=f"{url}/v1")
    if api == "responses":
        for item in client.responses.create(model="mock", input="hi", stream=True):
            if item.type == "response.output_text.delta":
                print(item.delta, end="")
    else:
        completions = client.chat.completions
        for chunk in completions.create(model="mock", messages=[{"role": "user", "content": "hi"}], stream=True):
            for choice in chunk.choices:
                print(choice.delta.content or "", end="")
gc.freeze()
