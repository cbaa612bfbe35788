"""Build a GGUF of a SmolLM2 model: python scripts/small_model.py OUT.gguf [SIZE]

With no SIZE, it is the 145 MB one with a template that can call tools: enough to try Ethos and to test its plumbing,
not to do work. With 135M, 360M or 1.7B, it has the model's own template, which has none. It needs the `live` extra.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy

from ethos.providers.local import hub

SIZES = ("135M", "360M", "1.7B")
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]

# The model's own template drops tools, and it is too small to follow a schema. It can follow examples, so each
# reading tool that is offered gets a few. They come after the system text, which would otherwise drown them.
TEMPLATE = r"""
{%- macro turn(role, text) -%}{{ '<|im_start|>' + role + '\n' + text + '<|im_end|>\n' }}{%- endmacro -%}
{%- macro words(content) -%}
  {{ content if content is string else (content or []) | map(attribute='text') | join('\n') }}
{%- endmacro -%}
{%- macro call_text(name, arguments) -%}
  {{ '<tool_call>\n{"name": "' + name + '", "arguments": ' }}
  {{- arguments if arguments is string else arguments | tojson }}{{ '}\n</tool_call>' }}
{%- endmacro -%}
{%- macro result(text) -%}{{ turn('user', '<tool_response>\n' + text + '\n</tool_response>') }}{%- endmacro -%}
{%- macro chat(question, answer) -%}{{ turn('user', question) + turn('assistant', answer) }}{%- endmacro -%}
{%- macro example(question, name, path, output, answer) -%}
  {{ chat(question, call_text(name, {'path': path})) + result(output) + turn('assistant', answer) }}
{%- endmacro -%}
{#- llama.cpp judges that a template has tools by seeing a name looked up in this way. -#}
{%- set found = namespace(names=[]) -%}
{%- for tool in tools or [] -%}{%- set found.names = found.names + [tool.function.name] -%}{%- endfor -%}
{%- set names = found.names -%}
{%- set system = words(messages[0].content) if messages[0].role == 'system' else 'You are a helpful assistant.' -%}
{{ turn('system', system + ('\n\nTools: ' + names | join(', ') if names else '')) }}
{%- if 'read_file' in names -%}
  {{ example('Read the file todo.md', 'read_file', 'todo.md', 'Buy milk.', 'The file says: Buy milk.') }}
  {{- chat('Hi there!', 'Hello! How can I help?') }}
  {{- example('Read the file src/app.py', 'read_file', 'src/app.py', 'print(1)', 'The file says: print(1)') }}
{%- endif -%}
{%- if 'list_dir' in names -%}
  {{ example('List the files in docs', 'list_dir', 'docs', 'a.md\nb.md', 'The files are a.md and b.md.') }}
  {{- chat('What is the capital of Italy?', 'The capital of Italy is Rome.') }}
  {{- example('List the files here', 'list_dir', '.', 'todo.md\nsrc/', 'The files are todo.md and src/.') }}
{%- endif -%}
{%- if 'read_file' in names -%}
  {{ example('Read the file plan.txt', 'read_file', 'plan.txt', 'Ship on Friday.', 'The file says: Ship on Friday.') }}
  {{- chat('Name a fruit.', 'An apple is a fruit.') }}
{%- endif -%}
{%- for message in messages if message.role != 'system' -%}
  {%- if message.role == 'tool' -%}
    {{ result(words(message.content)) }}
  {%- else -%}
    {{ '<|im_start|>' + message.role + '\n' + words(message.content) }}
    {%- for made in message.tool_calls or [] -%}
      {{ ('' if loop.first else '\n') + call_text(made.function.name, made.function.arguments) }}
    {%- endfor -%}
    {{ '<|im_end|>\n' }}
  {%- endif -%}
{%- endfor -%}
{%- if add_generation_prompt -%}{{ '<|im_start|>assistant\n' }}{%- endif -%}
""".strip()


def tensors(path: Path):
    """Each tensor of a bfloat16 safetensors file, as float32."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    for name, entry in json.loads(data[8:start]).items():
        if name != "__metadata__":
            first, last = entry["data_offsets"]
            halves = numpy.frombuffer(data, "<u2", (last - first) // 2, start + first)
            yield name, (halves.astype(numpy.uint32) << 16).view(numpy.float32).reshape(entry["shape"])


def build(source: Path, out: Path, name: str, template: str) -> None:
    config = json.loads((source / "config.json").read_bytes())
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(out, "llama")
    writer.add_name(name)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_sampling_top_k(1)  # Always the likeliest token, so that a test sees the same reply each time.

    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for key, values in tensors(source / "model.safetensors"):
        if count := heads.get(key.split(".")[-2]):  # llama.cpp wants the two halves of each head interleaved.
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(key, try_suffixes=[".weight"]), gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    target, size, *more = (*sys.argv[1:], "", "")
    if not target.endswith(".gguf") or size not in ("", *SIZES) or any(more):
        sys.exit(__doc__)
    out, repository = Path(target), f"HuggingFaceTB/SmolLM2-{size or SIZES[0]}-Instruct"
    try:
        source = Path(hub().snapshot_download(repository, allow_patterns=FILES))
    except Exception as error:
        sys.exit(f"Could not download {repository}: {error}\nCheck the network, and try again.")
    out.parent.mkdir(parents=True, exist_ok=True)
    draft = out.with_suffix(".part")  # An interrupted build must not pass for a model.
    own = json.loads((source / "tokenizer_config.json").read_bytes())["chat_template"]
    build(source, draft, repository, own if size else TEMPLATE)
    draft.replace(out)
    print(f"Built {out}. Try it with: ethos --model local/{out}")


if __name__ == "__main__":
    main()
