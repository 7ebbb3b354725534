"""Each format's reader, and the cutting of files into graphs."""

import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgsluice.errors import PgsluiceError
from pgsluice.formats import GraphError, files, read_graph
from pgsluice.formats.files import split_graphs
from pgsluice_migrations.options import GRAPH_FORMATS
from tests.graph_reference import in_words


def described(format: str, text: str, **options: object) -> list[str]:
    return in_words(read_graph(format, text, **options))


def words(*rows: str) -> str:
    """CoNLL-U from rows of ID, lemma, UPOS, head and label."""
    fields = [row.split() for row in rows]
    return "\n".join(
        "\t".join([n, w, w, tag, "_", "_", head, label, "_", "_"]) for n, w, tag, head, label in fields
    )


SENTENCE = "# text = Cats don't.\n" + words(
    "1 Cat NOUN 2 nsubj",
    "2-3 _ _ _ _",
    "2 do AUX 0 root",
    "3 not PART 2 advmod",
    "3.1 go VERB _ _",
    "4 . PUNCT 2 punct",
)
AMR = '# ::snt Not (this) .\n(w / want-01~e.2 :polarity - :ARG0 (b / boy :name "A \\"b\\" )") :ARG1-of b)'
CONCEPTS = '{"concepts": [{"id": 1, "type": "cat", "referent": "Tom"}, {"id": "m", "type": "mat"}], '
LISTS = CONCEPTS + '"relations": [{"label": "on", "from": 1, "to": "m"}]}'
DOCUMENT = '{"a": [1.10, [true], null, ""], "b": {"c": "x", "d": {}}, "e": []}'
CGIF = "[Go *x] [Person: 'O''Neil. ]' *y] /* a. b */ (Agnt ?x ?y) ~[(Dest ?x [City: Oslo; the capital])]"


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        ("json", LISTS, ["cat:Tom on mat"]),
        ("json", '{"concepts": []}', []),
        ("document", DOCUMENT, ["b c x", "b d d", "document a 1.10", "document a true", "document b b"]),
        ("document", "{}", ["document"]),
        ("document", "null", []),
        ("conllu", SENTENCE, ["AUX:do advmod PART:not", "AUX:do nsubj NOUN:cat"]),
        ("conllu", words("1 ! PUNCT 0 root"), []),
        (
            "conllu",
            words("1 Go VERB 0 root") + "\n\n" + words("1 a X 0 root", "2 b X 1 r"),
            ["VERB:go", "X:a r X:b"],
        ),
        ("conllu", words("1 _ NOUN 0 root", "2 b X 1 _", "3 c _ _ _"), ["NOUN", "X:b", "X:c"]),
        ("penman", AMR, ["boy ARG1 want-01", 'boy name A "b" )', "want-01 ARG0 boy", "want-01 polarity -"]),
        ("penman", '(a / army :consist-of (m / man) :wiki "m")', ["army consist-of man", "army wiki m"]),
        ("penman", "# nothing", []),
        (
            "cgif",
            CGIF,
            ["Go Agnt Person:O'Neil. ]", "Go Dest City:Oslo", "Negation contains City:Oslo"],
        ),
        ("cgif", "(Agnt ?x John) [Go *x] [Person: John].", ["Go Agnt Person:John"]),
        ("cgif", "(On Tom Mat) (Near Tom [*x])", ["Entity:Tom Near Entity", "Entity:Tom On Entity:Mat"]),
        ("cgif", "(Betw [A] [B] [C]) (Rain)", ["Betw 1 A", "Betw 2 B", "Betw 3 C", "Rain"]),
        ("cgif", "(Add 1 2 | [N])", ["Add 1 Entity:1", "Add 2 Entity:2", "Add 3 N"]),
        ("cgif", "[Cat: @every *x] [If: [?x]]", ["If contains Cat:@every"]),
        ("cgif", "[P: [A *x] (r ?x ?x)] [Q: [B *x]]", ["A r A", "P contains A", "Q contains B"]),
        ("cgif", '["big cat"*x: #12] [: ?x]', ["big cat:#12"]),
    ],
)
def test_graphs_are_read(format: str, text: str, expected: list[str]) -> None:
    assert described(format, text) == expected


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("json", '{"concepts":\n [}', "line 2, column 3: not valid JSON"),
        ("json", '{"title": "Up"}', "set graph_format to 'document'"),
        ("json", LISTS.replace('"to": "m"', '"to": "n"'), r"relations\[0\].to: no concept has the id 'n'"),
        ("json", LISTS.replace('"id": "m"', '"id": 1'), r"concepts\[1\]: the id '1' is used twice"),
        ("json", LISTS.replace('"mat"', "[]"), r"concepts\[1\].type: expected"),
        ("document", "[1]", "expected a JSON object"),
        ("document", '{"a": NaN}', "NaN is not JSON"),
        ("document", r'{"a": "\u0000"}', "can't store"),
        ("document", r'{"\ud800": 1}', "can't store"),
        ("conllu", SENTENCE + "\nword", "line 8: expected 10 columns"),
        ("conllu", f"{SENTENCE}\n{SENTENCE}", "line 9: expected word 5"),
        ("conllu", words("1 a X 7 dep"), "line 1: the head '7'"),
        ("penman", "\n(a / b :c (d / e)", r"line 2, column 1: this '\(' is never closed"),
        ("penman", "(a / b) (c / d)", "column 9: there is text after"),
        ("penman", "#\n(a / b\n  c)", "line 3, column 3: not valid PENMAN"),
        ("penman", "(a / b :c)", "node 'a' has no target for ':c'"),
        ("penman", "(a / b :c (d))", "node 'd' has no concept"),
        ("penman", "(a / b :c (a / d))", "node 'a' is given a concept twice"),
        ("cgif", "[A]\n(r ?x [B])", r"line 2, column 4: the label '\?x' is not defined"),
        ("cgif", "[P: [A *x]] (r ?x ?x)", "not defined in this context"),
        ("cgif", "[A *x] [B *x]", "defined twice"),
        ("cgif", "[A *x] [B ?x]", "two types"),
        ("cgif", "[A: Tom Jim]", "several names"),
        ("cgif", "[A", "still open"),
        ("cgif", "[A] . [B]", "after the full stop"),
        ("cgif", "[Dog: {*} @3]", "a set of referents can't be represented"),
        ("cgif", "[@*x (Cat ?x): Tom]", "a type expression"),
        ("cgif", "[(lambda (Cat *x) (r ?x ?x)): Tom]", "a type expression"),
        ("cgif", "[R *r] (#?r Bob Sue)", "a coreference label in place of a type"),
        ("cgif", "(List ?...x)", "a sequence marker"),
        ("cgif", "(Div 7 2 | *q *r)", "an actor with other than one output"),
    ],
)
def test_faults_are_named(format: str, text: str, message: str) -> None:
    with pytest.raises(GraphError, match=message):
        read_graph(format, text)


def nested(format: str, depth: int) -> str:
    if format == "penman":
        return "".join(f"(n{n} / a :r " for n in range(depth)) + "-" + ")" * depth
    return '{"a":' * depth + "1" + "}" * depth if format == "document" else "[A: " * depth + "]" * depth


@pytest.mark.parametrize("format", ["penman", "document", "cgif"])
def test_nesting_is_limited(format: str) -> None:
    assert len(read_graph(format, nested(format, 200)).concepts) >= 200
    for depth in (201, 20_000):
        with pytest.raises(GraphError, match="more than 200 levels"):
            read_graph(format, nested(format, depth))


def test_size_is_limited() -> None:
    for format, text in [
        ("document", json.dumps({"a": [1] * 50_000})),
        ("json", json.dumps({"concepts": [{}] * 50_001})),
        ("penman", "(a / b" + " :c 1" * 50_000 + ")"),
        ("cgif", "[A]" * 50_001),
    ]:
        with pytest.raises(GraphError, match="more than 50,000 concepts"):
            read_graph(format, text)
    with pytest.raises(GraphError, match="more than 100,000 relations"):
        read_graph("penman", "(a / b" + " :c a" * 100_001 + ")")
    with pytest.raises(GraphError, match="more than 450,000 names"):
        read_graph("cgif", "(r" + " a" * 450_000 + ")")
    with pytest.raises(GraphError, match="longer than 5,000,000 characters"):
        read_graph("conllu", " " * 5_000_001)


def cut(format: str, text: str) -> list[tuple[str, str | None]]:
    return list(split_graphs(format, io.StringIO(text)))


@pytest.mark.parametrize("chunk", [1, 7, 1 << 20])
def test_files_are_cut_into_graphs(chunk: int, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(files, "_CHUNK", chunk)
    assert cut("penman", f"# heading (\n\n{AMR}\n\n(a / b)(c / d)\n# end") == [
        (AMR, "Not (this) ."),
        ("(a / b)", None),
        ("(c / d)", None),
    ]
    assert cut("conllu", f"\n# heading\n\n{SENTENCE}\r\n\r\n\n{SENTENCE}") == [(SENTENCE, "Cats don't.")] * 2
    assert cut("cgif", f"{CGIF}\n.\n[N: 1.5\n]. .") == [(CGIF, None), ("[N: 1.5\n]", None)]
    spread, spoken = DOCUMENT.replace(" ", "\n"), '{"concepts": [], "text": "Hello."}'
    for text in (f" [\n{spread}\n,\n{spoken}]\n", f"{spread}\n\n{spoken}"):
        assert cut("json", text) == [(spread, None), (spoken, "Hello.")]
    assert cut("json", "[ ]") == cut("json", "") == []


@pytest.mark.parametrize("chunk", [1, 1 << 20])
@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("penman", "(a / b)\n\n(c / d\n\n(e / f)", "line 3: .* never closed"),
        ("penman", "(a / b)\n\nword", "line 3: expected '\\('"),
        ("conllu", f"{SENTENCE}\n\n# note\na,b", "line 10: expected a word's columns"),
        ("cgif", "[A].\n[B]\n]", "line 3: ']' closes nothing"),
        ("json", '{}\n{}\n{"a": }\n{}', "line 3: not valid JSON"),
        ("json", "[{},\n{},\n3]", "line 3: expected a JSON object"),
        ("json", "[{},\n{}", "line 2: expected ','"),
        ("json", "[{}]\n{}", "line 2: there is text after"),
        ("json", '{}\n{"a": NaN}', "line 2: NaN"),
    ],
)
def test_a_bad_file_names_the_line(
    format: str, text: str, message: str, chunk: int, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(files, "_CHUNK", chunk)
    with pytest.raises(PgsluiceError, match=message):
        cut(format, text)


def test_the_2001_dialect_is_read(shared: Path) -> None:
    texts = [path.read_text() for path in (shared / "data/graphs/cgif").iterdir()]
    graphs = [read_graph("cgif", graph) for text in texts for graph, _ in cut("cgif", text)]
    assert len(graphs) == 27
    assert all(graph.relations for graph in graphs)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            "my PRON 2 nmod:poss|card NOUN 5 nsubj|have AUX 5 aux|not PART 5 advmod|arrive VERB 0 root",
            ["not arrive agent card"],
        ),
        (
            "card NOUN 3 nsubj:pass|be AUX 3 aux:pass|keep VERB 0 root|by ADP 5 case|bank NOUN 3 obl",
            ["keep agent bank", "keep object card"],
        ),
        (
            "top VERB 0 root|card NOUN 1 obj|up ADP 1 compound:prt|with ADP 5 case|cash NOUN 1 obl",
            ["top up object card", "top up with cash"],
        ),
        ("fee NOUN 3 nsubj|be AUX 3 cop|high ADJ 0 root", ["fee attr high"]),
        ("Ada PROPN 3 nsubj|Byron PROPN 1 flat|write VERB 0 root", ["write agent NAME:Ada Byron"]),
        ("it PRON 0 root", []),
    ],
)
def test_conllu_gives_its_content_words(rows: str, expected: list[str]) -> None:
    sentence = words(*(f"{number} {row}" for number, row in enumerate(rows.split("|"), 1)))
    assert described("conllu", sentence, content_words=True) == expected


@pytest.mark.parametrize(
    ("ignored", "left"),
    [
        (("thumb*", "_id"), "a[0] user id"),
        (("id",), "thumb thumb_width _id a[0] user _id"),
        (("user.*", "a[0]"), "thumb thumb_width _id user"),
    ],
)
def test_fields_are_ignored_by_name_or_path_at_any_depth(ignored: tuple[str, ...], left: str) -> None:
    text = '{"thumb": 1, "thumb_width": 2, "_id": 3, "a[0]": 4, "user": [{"id": 5, "_id": 6}]}'
    assert [
        label for _, label, _ in read_graph("document", text, ignore_fields=ignored).relations
    ] == left.split()


SAMPLES = {"json": LISTS, "penman": AMR, "conllu": SENTENCE, "cgif": CGIF, "document": DOCUMENT}
MARKS = [*"[](){}<>\"'\\/:;,.*?~#@|-_01a \t\n\r\u2028", "null", "/*", "*/", "-of", "\\u0000", "9" * 5000]


@st.composite
def damaged(draw: st.DrawFn, text: str) -> str:
    """The text with a few stretches replaced by syntax, by another stretch of it, or by anything."""
    for _ in range(draw(st.integers(1, 4))):
        start, other = draw(st.integers(0, len(text))), draw(st.integers(0, len(text)))
        patch = draw(st.sampled_from([*MARKS, "", text[other : other + 12]]) | st.text(max_size=3))
        text = text[:start] + patch + text[start + draw(st.sampled_from([0, 1, 1, 3, 10, 1000])) :]
    return text


@pytest.mark.parametrize("format", [format for format in GRAPH_FORMATS if format != "text"])
@settings(max_examples=300)
@given(data=st.data())
def test_damaged_text_gives_a_sound_graph_or_a_clear_error(format: str, data: st.DataObject) -> None:
    text = data.draw(damaged(SAMPLES[format]))
    with suppress(PgsluiceError):
        assert all(graph in text for graph, _ in cut("json" if format == "document" else format, text))
    options = {"content_words": data.draw(st.booleans())} if format == "conllu" else {}
    try:
        concepts, relations, *_ = read_graph(format, text, **options)
    except GraphError as error:
        assert str(error).isprintable()
        assert 10 < len(str(error)) < 600
    else:
        assert all(isinstance(type, str) and referent != "" for type, referent in concepts)
        assert all(0 <= end < len(concepts) for a, _, b in relations for end in (a, b))
