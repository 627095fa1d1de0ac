import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tickgraph.checkpoints.errors import InputError
from tickgraph.runtime.settings import document
from tickgraph.runtime.settings.document import MAX_BYTES, parse_bytes


@pytest.fixture(autouse=True, scope="module", params=["CSafeLoader", "SafeLoader"])
def with_and_without_libyaml(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(document, "_LOADER", getattr(yaml, request.param, yaml.SafeLoader))
        yield


def read(text):
    return parse_bytes(text if isinstance(text, bytes) else text.encode(), "s.yaml").plain()


def refused(text):
    with pytest.raises(InputError) as caught:
        read(text)
    return str(caught.value)


def test_scalars_stay_as_written():
    assert read("[NO, 0700, 1:30, 2024-01-02, NULL, 'null', null, ~]") == [
        *("NO", "0700", "1:30", "2024-01-02", "NULL", "null"),
        *(None, None),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_change_neither_data_nor_lines(encoding, end):
    bom = "\ufeff" if "16" in encoding else ""
    root = parse_bytes(f"{bom}news: Café 📉{end}list:{end}  - a: 1{end}    b: 2{end}".encode(encoding), "s.yaml")
    assert root.plain() == {"news": "Café 📉", "list": [{"a": "1", "b": "2"}]}
    assert root.line_of(("list", 0, "b")) == 4
    assert root.line_of(("list", 0, "absent")) == 3


def test_json_may_have_tabs_and_escaped_emoji():
    data = {"events": [{"news": "down 📉 \\ud83d\\udcc9 a/b"}]}
    assert read(json.dumps(data, indent="\t")) == data


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    merged = read("- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {x: 3, <<: [*a, *b]}")[2]
    assert merged == {"x": "3", "y": "1", "z": "2"}


def test_document_markers_around_one_document_are_allowed():
    assert read("---\nseed: 1\n---\n") == {"seed": "1"}


@pytest.mark.parametrize("comment", [" # why", " # 8% down", "  #why"])
def test_an_ordinary_comment_may_follow_a_headline(comment):
    assert read(f"news: ACME wins{comment}") == {"news": "ACME wins"}


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("seed: 2", "duplicate key, also on line 1"),
        ("---\nticks: 2", "second document"),
        ("\tticks: 2", "not tabs"),
        ("\xa0\xa0ticks: 2", "non-breaking"),
        ("ticks:\xa02\nname: a", "non-breaking"),
        ("ticks:2\nname: a", "space after the colon"),
        ("risk: {unwind:1}", "space after the colon"),
        ("news: \u201cACME wins\u201d", "curly quotes"),
        ("news: ACME: profit up", "double quotes"),
        ("news: [Update] ACME wins", "double quotes"),
        ("news: 'ACME's year'", "other kind"),
        ('news: "ACME wins\nticks: 2\n', "quotes are closed"),
        ("news: Café is #1 again", "cuts the text to 'Café is'"),
        ("news: #1 again", "starts a comment"),
        ("name: Desk #2", "starts a comment"),
        ("event: {news: ACME falls, approval}", "the comma ends this value"),
        ("trader: {cash: 100,000}", "trader.cash: found '100,000'"),
        ("ticks: !!python/name:os.getcwd", "is not read"),
        ("ticks: &a [*a]", "no anchor"),
        ("<<: 3", "only keys can be merged"),
        ("[a]: 3", "where a key belongs"),
        ("news: \x1b[2J", "control character '\\x1b'"),
        ("```", "Remove the ```"),
    ],
)
def test_a_slip_is_refused_with_its_line_and_fix(line, fix):
    message = refused(f"seed: 1\n{line}")
    assert message.startswith("s.yaml, line 2: ")
    assert fix in message


def test_another_encoding_is_refused_at_its_line():
    message = refused("seed: 1\r\nnews: Café".encode("cp1252"))
    assert "line 2" in message
    assert "Save the file as plain text in UTF-8" in message


@pytest.mark.parametrize("text", ["", "# soon\n", "---\n"])
def test_an_empty_file_is_refused(text):
    assert "nothing in it" in refused(text)


def test_a_file_past_the_size_limit_is_refused():
    assert "larger than 8 MB" in refused(b"#" * (MAX_BYTES + 1))


@pytest.mark.parametrize("opening", ["[", "- ", "{a: "])
def test_deep_nesting_is_refused_before_the_stack_overflows(opening):
    assert "nest" in refused(opening * 200_000)


def test_aliases_count_at_their_expanded_size_and_depth():
    assert "aliases expanded" in refused("- &a0 x\n" + "".join(f"- &a{i + 1} [*a{i}, *a{i}]\n" for i in range(25)))
    assert "nested more than" in refused("- &a0 x\n" + "".join(f"- &a{i + 1} [*a{i}]\n" for i in range(2000)))


PIECES = [*"-:,[]{}#&*!|>'\"?%\\\t\n a1é\xa0\u2028\ufeff", ": ", "- ", "\n  ", "<<", "---", "&a ", "*a", "\\U"]


@settings(deadline=None)
@given(st.binary() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_content_is_read_or_refused_in_printable_words(content):
    try:
        read(content)
    except InputError as error:
        message = str(error)
    else:
        message = ""
    assert message.isprintable()
