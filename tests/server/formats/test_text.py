"""Raw text, through spaCy and its real English model."""

import random

import pytest

from pgsluice.errors import PgsluiceError
from pgsluice.formats import language_models, text
from pgsluice.formats.limits import MAX_TEXT
from pgsluice_miners.core import workers
from tests.graph_reference import in_words

pytestmark = pytest.mark.xdist_group("text")


def read(*texts: str, keep_names: bool = False) -> list[list[str]]:
    return list(
        map(in_words, text.read_all(texts, language_models.find("en"), lambda done: None, keep_names))
    )


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Cards haven't arrived.", "cards, not arrived"),
        ("I topped my account up with the ATM.", "topped up, account, with ATM"),
        ("How long does it take to pay Ada Lovelace?", "how long, take, to pay, PERSON"),
        ("My top-ups are pending in Paris", "top ups, pending, in Paris"),
        ("I found the caf\xc3\xa9.", "found, café"),
    ],
)
def test_concepts_keep_the_words_and_the_order_of_their_text(sentence: str, expected: str) -> None:
    (graph,) = text.read_all([sentence], language_models.find("en"), lambda done: None)
    assert ", ".join(" ".join(each).strip() for each in graph.wordings) == expected


@pytest.mark.parametrize(
    ("wordings", "expected"),
    [
        (
            ["My card hasn't arrived", "the card did not arrive", "The card never arrived."],
            ["not arrive agent card"],
        ),
        (
            ["<p>MY CARD HASN&#39;T <b>ARRIVED</b></p> 😡", "My card hasn’t arrived"],
            ["not arrive agent card"],
        ),
        (
            ["The shop declined my payment", "My payment was declined by the shop"],
            ["decline agent shop", "decline object payment"],
        ),
        (["I topped up my account", "I topped my account up"], ["top up object account"]),
        (
            ["I can't see my top up", "I can not see my top-up", "I don't see the top-ups"],
            ["not see object top up"],
        ),
        (["The fee is wrong", "a wrong fee"], ["fee attr wrong"]),
        (["The app doesn't work", "The app no longer works"], ["not work agent app"]),
        (["I can't pay", "I am unable to pay", "I was not able to pay"], ["not pay"]),
        (["I lost my card and my phone."], ["lose object card", "lose object phone"]),
        (["Ada Lovelace paid in Paris."], ["pay agent PERSON", "pay in GPE:Paris"]),
        (
            ["JOHN SMITH lost his card.", "Wilhelmina Featherstonehaugh lost her card."],
            ["lose agent PERSON", "lose object card"],
        ),
        (["Write to ann_b@example.org.", "Write to <Ann.B@example.org>."], ["write to EMAIL"]),
        (["Call me on (555) 123-4567.", "Call me on +44 20 7946 0958."], ["call on PHONE"]),
        (["I paid with 4111 1111 1111 1111.", "I paid with 4111111111111111."], ["pay with CARD"]),
        (
            ["I paid into GB29 NWBK 6016 1331 9268 19.", "I paid into GB29NWBK60161331926819."],
            ["pay into ACCOUNT"],
        ),
        (["I paid 12000.50 on 2024-03-01."], ["pay"]),
        (["I lost my card. Please send a letter."], ["lose object card", "send object letter"]),
        (["", " ", "Why is it so?", "👍👍", "<br/>", "https://example.com/a?b=1", "12345"], []),
    ],
)
def test_wordings_of_one_thing_give_one_graph(wordings: list[str], expected: list[str]) -> None:
    assert read(*wordings) == [expected] * len(wordings)


def test_only_peoples_names_can_be_kept() -> None:
    assert read("Ada Lovelace wrote to ada@example.org.", keep_names=True) == [
        ["write agent PERSON:Ada Lovelace", "write to EMAIL"]
    ]


def test_hard_texts_are_read() -> None:
    rng = random.Random(0)
    runs = ["a", "<", "<a ", "<script>", "!?", "-", "a@", "a.", "&#", "😀", "\u200d", "的"]
    noise = "".join(rng.choices("ab <>&;'-.\n\t\x01é的😀", k=5000))
    others = ["Meine Karte ist nicht angekommen.", "我的卡还没到", "بطاقتي لم تصل", noise]
    graphs = read(
        *(run * (MAX_TEXT // len(run)) for run in runs[:8]), *(run * 3000 for run in runs[8:]), *others
    )
    assert all(len(part) < 200 for graph in graphs for part in graph)


def test_helper_processes_give_the_same_graphs_in_order(monkeypatch: pytest.MonkeyPatch) -> None:
    texts = [f"I lost my {thing}." for thing in ("card", "phone", "wallet", "key")] * 10
    alone = read(*texts)
    monkeypatch.setattr(text, "_BATCH", 30)
    monkeypatch.setattr(workers, "count", 2)
    assert read(*texts) == alone


@pytest.mark.parametrize(
    ("language", "message"),
    [
        ("fi", "run `python -m spacy download fi_core_news_sm`"),
        ("English", "a code such as en or de, not 'English'"),
    ],
)
def test_a_missing_model_is_named(language: str, message: str) -> None:
    with pytest.raises(PgsluiceError, match=message):
        language_models.find(language)


def test_without_spacy_the_error_gives_the_command(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(language_models, "find_spec", lambda name: None)
    with pytest.raises(PgsluiceError, match="uv sync --extra text"):
        language_models.find("de")
