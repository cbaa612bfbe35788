import random
import re
import subprocess
import sys
import time

import pytest

from ethos.terminal.markdown import MarkdownStream
from ethos.terminal.spans import Line, line_width, width


def render(source: str, columns: int = 40, styled: bool = True) -> list[Line]:
    stream = MarkdownStream(lambda: columns, styled)
    return stream.feed(source) + stream.close()


def texts(lines: list[Line]) -> list[str]:
    return ["".join(text for _, text in line).rstrip(" ") for line in lines]


def shown(source: str, columns: int = 40, styled: bool = True) -> list[str]:
    return texts(render(source, columns, styled))


def style_of(word: str, lines: list[Line]) -> str:
    return next(style for line in lines for style, text in line if word in text)


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("# Title", [("1;4", "Title")]),
        ("## C#", [("1", "C#")]),
        ("**a** *b* _c_", [("1", "a"), ("", " "), ("3", "b"), ("", " "), ("3", "c")]),
        ("~~a~~", [("9", "a")]),
        ("***a** b*", [("1;3", "a"), ("3", " b")]),
        ("**a *b***", [("1", "a "), ("1;3", "b")]),
        ("**`a**b`**.", [("1;36", "a**b"), ("", ".")]),
        ("`` a`b ``", [("36", "a`b")]),
        ("是**重点**的", [("", "是"), ("1", "重点"), ("", "的")]),
        ("[a](https://b.c/_d_(e))", [("4", "a"), ("2", " (https://b.c/_d_(e))")]),
        ("- [x] done", [("", "• [x] done")]),
        ("***", [("2", "─" * 40)]),
    ],
)
def test_marks_become_styles(source: str, line: Line) -> None:
    assert render(source) == [line]


@pytest.mark.parametrize(
    "source",
    [
        *("List<int>", "2 * 3 * 4", "2*3*4", "2**3**4", "a_b_c", "__init__.py", "__init__ and __new__", "#include"),
        *("*.py and *.js", "*.py,*.js", "**/*.py and src/**", "**/build/**", "f(*args, **kwargs)", "/* a */"),
        *(r"C:\Users\_x", r"\(x\)", r"\*a\*", r"\\host\share", "&amp; &#27;", "<b>a</b> <!-- b -->", "**open", "`open"),
        *("[a]: https://b.c", "handlers[0](a.b)", "a[i][j]", ">>> 1", ">= 3", "~/a and ~/b", "a | b", "+ a", "-1"),
        *("COUNT(*), SUM(*)", '"*" or "*"', "https://a.b/_c_/d", "a   b", "===", "(*p)*(q)", "test_*.py or *_test.py"),
    ],
)
def test_what_only_looks_like_markdown_is_shown(source: str) -> None:
    assert render(source) == [[("", source)]]


def test_without_styles_the_marks_stay() -> None:
    source = "## A\n\n- **b** `c` [d](e.f)\n> g\n---\n```py\nif h: pass\n```"
    assert shown(source, styled=False) == source.split("\n")


def test_lists_and_quotes_hang_and_keep_their_numbers() -> None:
    assert shown("7. one two three four\n   - five six seven\n7. x\n> eight nine ten eleven", 16) == [
        *("7. one two three", "   four", "   • five six", "     seven", "7. x", "│ eight nine ten", "│ eleven")
    ]


def test_wrapping_keeps_line_breaks_and_long_words() -> None:
    address = "https://example.com/日本語/long"
    assert shown(f"\na\nb\n\n\nsee {address} now\n\n", 10) == ["a", "b", "", "see", address, "now"]
    assert shown("一二三四五。六七八", 10) == ["一二三四", "五。六七八"]


def test_a_resize_applies_from_the_next_row() -> None:
    columns = 70
    stream = MarkdownStream(lambda: columns)
    before = stream.feed("word " * 40)
    columns = 20
    after = stream.feed("word " * 40) + stream.close()
    assert max(map(line_width, after)) <= 20
    assert " ".join(texts(before + after)).split() == ["word"] * 80


def test_a_table_is_aligned_and_drops_no_cell() -> None:
    assert shown("| a | b | c |\n|:-|:-:|-:|\n| 日本 | x\\|y | 100 |\n| `p|q` | 1 | 2 | more |\nafter") == [
        "a    │  b  │   c │",
        "─────┼─────┼─────┼─────",
        "日本 │ x|y │ 100 │",
        "p|q  │  1  │   2 │ more",
        "after",
    ]


def test_a_wide_table_wraps_its_cells_and_then_becomes_records() -> None:
    source = "name | note\n-|-\nalphabetical | one two three four"
    assert shown(source, 25)[2:] == ["alphabetical │ one two", "             │ three four"]
    assert shown(source, 20) == ["name: alphabetical", "note: one two three", "  four"]


@pytest.mark.parametrize(("first", "rest"), [("", ""), ("1. ", "   "), ("> ", "> "), ("> - ", ">   ")])
def test_code_copies_cleanly_wherever_it_stands(first: str, rest: str) -> None:
    code = ["all:", "\techo **a** " + "b " * 50 + "c", "", "  # d", "```"]
    source = f"{first}````make\n" + "".join(f"{rest}{line}\n" for line in [*code, "````"])
    assert shown(source)[1:-1] == code


def test_code_left_of_its_fence_keeps_its_shape_and_needs_no_closing() -> None:
    assert shown("- a\n  ```\nif a:\n    b")[2:] == ["if a:", "    b"]


@pytest.mark.parametrize(
    ("language", "opening", "closing", "style"),
    [
        ("python", 'a = """', '"""', "32"),
        ("python", "'''", "'''", "32"),
        ("js", "/*", "*/", "2"),
        ("js", "a = `", "`", "32"),
        ("c", "int a; /* b", "*/", "2"),
        ("rust", "/*", "*/", "2"),
        ("go", "a := `", "`", "32"),
        ("bash", "cat <<'END'", "END", "32"),
    ],
)
def test_strings_and_comments_run_over_lines(language: str, opening: str, closing: str, style: str) -> None:
    lines = render(f"```{language}\n{opening}\n" + "if inside\n\n" * 20 + f"{closing}\nif (a)\n```")
    assert lines[-5] == [(style, "if inside")]
    assert style_of("if", [lines[-2]]) == "35"


@pytest.mark.parametrize(
    "source", ["word **and** " * 99, "没有空格" * 200, "- item\n" * 30, "```py\n" + "a = 1\n" * 30]
)
def test_long_blocks_become_final_before_they_end(source: str) -> None:
    stream = MarkdownStream(lambda: 40)
    assert len(stream.feed(source)) > 4 * len(stream.close())


def test_pending_shows_what_is_held_and_close_starts_afresh() -> None:
    stream = MarkdownStream(lambda: 40)
    assert stream.feed("- a **b**") == []
    assert texts(stream.pending(3)) == ["• a b"]
    stream.feed("\n|a|b|\n|-|-|\n|1|2|\n|3|4")
    assert texts(stream.pending(2)) == ["1 │ 2", "3 │ 4"]
    stream.feed("\n```\n")
    stream.close()
    assert stream.pending(3) == []
    assert stream.feed("*a*\n") == [[("3", "a")]]


BITS = [
    *["word ", "two words ", "x", "42", " ", "日本語", "。", "é", "🙂", "\t", "a rather longer run of plain words "]
    * 3,
    *[
        "*",
        "**",
        "***",
        "_",
        "__",
        "~~",
        "`",
        "``",
        "[",
        "](a.b)",
        "]",
        "(",
        ")",
        "\\",
        "|",
        " | ",
        "&#27;",
        " **",
        "** ",
    ],
    *[
        "\n",
        "\n\n",
        "\n- ",
        "\n  1. ",
        "\n> ",
        "\n# ",
        "\n    ",
        "\n---\n",
        "\n|a|b|\n|-|-|\n|",
        "\n```py\n",
        "\n```\n",
    ],
]


def test_any_split_gives_the_same_lines() -> None:
    for seed in range(200):
        chance = random.Random(seed)
        source = "".join(chance.choices(BITS, k=150))
        columns, styled = chance.choice([7, 30, 80]), chance.random() < 0.8
        stream, lines, at = MarkdownStream(lambda columns=columns: columns, styled), [], 0
        while at < len(source):
            size = chance.choice([0, 1, 2, 5, 30, 200])
            lines += stream.feed(source[at : at + size])
            at += size
            pending = stream.pending(3)
            assert len(pending) <= 3 and all(line_width(line) <= columns for line in pending), seed
            assert all(text.isprintable() for text in texts(pending)), seed
        assert lines + stream.close() == render(source, columns, styled), seed


def test_no_letter_or_digit_of_prose_is_lost_or_moved() -> None:
    for seed in range(300):
        chance = random.Random(seed)
        bits = [bit for bit in BITS if "|-" not in bit and (seed % 2 or "\n" not in bit)]
        source = "".join(chance.choices(bits, k=200))
        drawn = "".join(shown(source, chance.choice([7, 30, 80])))
        assert list(filter(str.isalnum, drawn)) == list(filter(str.isalnum, source)), seed


def test_a_paragraph_is_styled_the_same_wherever_the_stream_cuts_it() -> None:
    sentence = "**one two** and *three `four five` six*, [seven eight](https://a.b) 2*3*4 是**重点**的 "
    expected = render(f"x {sentence * 3}", 999)[0][1:]
    for length in range(1, 90):
        [line] = render(f"{'x' * length} {sentence * 3}", 999)
        assert line[1:] == expected
        assert texts([line])[0].count("*") == 6


@pytest.mark.parametrize("language", ["", "python", "js", "html", "bash", "console", "yaml", "markdown", "unknown"])
def test_code_comes_out_verbatim(language: str) -> None:
    chance = random.Random(language)
    code = "".join(chance.choices([*BITS, '"', "'''", "/*", "*/", "<!--", "<<A", "\n$ "], k=1500)).split("\n")
    lines = render("\n".join([f"~~~~~~~~~~~~{language}", *code, ""]))
    assert ["".join(text for _, text in line) for line in lines[1:]] == code
    assert all(re.fullmatch("|1|2|3[1256]", style) for line in lines for style, _ in line)


@pytest.mark.parametrize("run", ["*", "*a ", "[", "[a](", "`", "` `` ", "> ", "x", "|", " "])
def test_long_runs_of_marks_are_quick(run: str) -> None:
    stream = MarkdownStream(lambda: 80)
    started = time.process_time()
    for _ in range(100_000 // len(run * 4)):
        stream.feed(run * 4)
    stream.pending(5)
    stream.close()
    assert time.process_time() - started < 3


def test_plain_text_loads_no_library() -> None:
    script = (
        "import sys; from ethos.terminal.markdown import MarkdownStream;"
        "MarkdownStream(lambda: 80).feed('Some **text**\\n```\\ncode\\n');"
        "assert not {'pygments', 'wcwidth', 'prompt_toolkit'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_width_counts_cells() -> None:
    assert [width(text) for text in ("abc", "日本", "e\u0301", "🙂")] == [3, 4, 1, 2]
