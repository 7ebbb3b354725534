"""Themes of planted vectors, as texts come and go; and the phrases and changes that speak of them."""

import random

import numpy as np
import pytest

from pgsluice_miners.core import Ragged
from pgsluice_miners.findings.steps import LEAST
from pgsluice_miners.graphs.changes import count_timelines, find_changes
from pgsluice_miners.graphs.interest import Dialect
from pgsluice_miners.graphs.miner import GraphMiner
from pgsluice_miners.graphs.model import Graph
from pgsluice_miners.graphs.phrases import Phrases
from pgsluice_miners.graphs.themes import neighbours
from pgsluice_miners.graphs.themes.grouping import LEAST_SIZE, Grouping
from pgsluice_miners.graphs.themes.names import theme_names
from pgsluice_miners.graphs.themes.neighbours import Lists, Neighbours, unit
from pgsluice_miners.graphs.themes.novelty import are_new
from pgsluice_miners.options.settings import Thresholds
from tests.miners.graphs.test_graph_findings import chatter, said

WIDTH = 384
CENTRES = unit(np.random.default_rng(1).normal(size=(60, WIDTH)))


def about(topics, rng):
    """Two vectors of one topic have a cosine of about a half."""
    return unit(CENTRES[topics] + unit(rng.normal(size=(len(topics), WIDTH)))).astype(np.float32)


def grouped(vectors, count=None):
    grouping = Grouping(vectors, np.full(len(vectors), -1))
    grouping.settle(np.ones(len(vectors), int), count)
    return grouping


def add(grouping, vectors, count=None, stays=None):
    grouping.change(np.ones(len(grouping.themes), bool) if stays is None else stays, vectors)
    grouping.settle(np.ones(len(grouping.themes), int), count)


def are_alike(topics, themes):
    return len(set(zip(topics, themes, strict=True))) == len(set(topics)) == len(set(themes))


def test_neighbours_under_change_are_those_of_a_fresh_search():
    rng = np.random.default_rng(0)
    near = Neighbours(about(rng.integers(40, size=400), rng))
    for gone, added in [(0, 1), (5, 30), (20, 0), (200, 10), (0, 500)]:
        near.change(rng.permutation(len(near.vectors)) >= gone, about(rng.integers(40, size=added), rng))
        similarity = near.vectors @ near.vectors.T - 9 * np.eye(len(near.vectors))
        every = np.arange(len(similarity))
        assert (
            near.links(every).argmax(axis=1) == Neighbours(near.vectors).links(every).argmax(axis=1)
        ).all()
        found = np.take_along_axis(similarity, near._nearest[:, :5], 1)
        assert found == pytest.approx(-np.sort(-similarity, axis=1)[:, :5], abs=1e-6)


def test_the_news_of_each_change_add_up_to_all_neighbours():
    rng = np.random.default_rng(0)
    pool, names = about(rng.integers(40, size=500), rng), np.arange(400)
    near = Neighbours(pool[names])
    parts = [near.news(names)]
    # The last change brings back what the first has taken.
    for gone, added in [(range(10), range(400, 430)), ([], [430]), ([400, 20], []), ([21], range(10))]:
        near.change(stays := ~np.isin(names, gone), pool[list(added)])
        parts.append(near.news(names := np.append(names[stays], added).astype(int)))
        assert (parts[-1].nearest >= 0).sum() <= 3 * 48 * len(added)
    _, nearest, similarity = Lists.united(parts, names)
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in nearest)
    assert (nearest[:, :30] == Neighbours(pool[names])._nearest[:, :30]).all()
    assert similarity[:, :30] == pytest.approx(near._similarity[:, :30], abs=1e-6)


def test_cells_find_nearly_all_links(monkeypatch):
    rng = np.random.default_rng(0)
    vectors, every = about(rng.integers(60, size=1500), rng), np.arange(1500)
    exact = Neighbours(vectors).links(every)
    monkeypatch.setattr(neighbours, "_CELL", 25)
    assert exact.minimum(Neighbours(vectors).links(every)).sum() > 0.95 * exact.sum()


@pytest.mark.parametrize("sizes", [[200, 200], [8] * 50, [400, 100, 30, 10, 6], [40]])
def test_there_are_as_many_themes_as_topics_and_strays_are_in_none(sizes):
    rng = np.random.default_rng(0)
    topics = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    themes = grouped(np.vstack([about(np.arange(55, 60), rng), about(topics, rng)])).themes
    assert (themes[:5] == -1).all() and themes[5:].min() == 0 and are_alike(topics, themes[5:])


@pytest.mark.parametrize("count", [1, 3, 10, 25, 1000])
def test_a_count_is_kept_as_far_as_the_texts_allow(count):
    rng = np.random.default_rng(0)
    grouping = grouped(about(rng.integers(10, size=300), rng), count)
    for topics in (rng.integers(10, size=3), np.full(30, 11), rng.integers(10, size=100)):
        add(grouping, about(topics, rng), count)
        sizes = np.unique(grouping.themes[grouping.themes >= 0], return_counts=True)[1]
        assert sizes.min() >= LEAST_SIZE and (len(sizes) == count if count < 1000 else len(sizes) > 35)


@pytest.mark.parametrize("step", [1, 30])
def test_a_new_topic_becomes_a_theme_and_the_others_stay(step):
    rng = np.random.default_rng(0)
    grouping = grouped(about(topics := rng.integers(20, size=1000), rng))
    before, new = grouping.themes.copy(), np.array([20] * 30 + [3] * 30)
    for first in range(0, len(new), step):
        add(grouping, about(new[first : first + step], rng))
    assert (grouping.themes[:1000] == before).all() and are_alike([*topics, *new], grouping.themes)


def test_a_burst_that_an_old_theme_has_taken_in_is_parted_from_it():
    rng = np.random.default_rng(0)
    topics = np.repeat(np.arange(30), 30)
    near = unit(about([0] * 20, rng) + 0.6 * CENTRES[40]).astype(np.float32)
    grouping = Grouping(np.vstack([about(topics, rng), near]), np.append(topics, [0] * 20), 30)
    grouping.settle(np.ones(920, int))
    assert grouping.themes.tolist() == [*topics, *[30] * 20]


def test_a_theme_that_dwindles_ends_and_its_number_is_not_used_again():
    rng = np.random.default_rng(0)
    grouping = grouped(about(np.repeat([0, 1], 20), rng))
    used = set(grouping.themes)
    add(grouping, about([], rng), stays=np.arange(40) < 20 + LEAST_SIZE - 1)
    assert (grouping.themes[20:] == -1).all()
    add(grouping, about([2] * 10, rng))
    assert not used & set(grouping.themes[-10:]) and grouping.themes[-1] >= 0


@pytest.mark.parametrize("seed", range(20))
def test_any_changes_leave_themes_that_are_large_enough(seed):
    rng = np.random.default_rng(seed)
    grouping, count = Grouping(about([0], rng), np.full(1, -1)), [None, None, 1, 4][seed % 4]
    for _ in range(12):
        stays = rng.random(len(grouping.themes)) < rng.choice([0, 0.5, 1, 1])
        topics = rng.integers(rng.choice([1, 5, 60]), size=rng.choice([0, 1, 8, 60]) + (not stays.any()))
        grouping.change(stays, about(topics, rng))
        grouping.settle(copies := rng.choice([1, 1, 1, 9], len(grouping.themes)), count, rng.random() < 0.1)
        sizes = np.bincount(grouping.themes + 1, copies)[1:]
        assert (sizes[sizes > 0] >= LEAST_SIZE).all() and (sizes > 0).sum() <= (count or len(sizes))
        assert np.isfinite(grouping.typicality()).all()


def test_one_text_said_often_is_a_theme_apart_from_those_that_are_a_little_like_it():
    grouping = Grouping(unit(0.5 + np.eye(3, dtype=np.float32) * 2), np.full(3, -1))
    grouping.settle(np.array([30, 2, 6]))
    assert grouping.themes.tolist() == [0, -1, 1]


def worded(*statements, order, time=0):
    """`order` has the words as a text puts them: a concept, or `link:concept:form`."""
    graph = said(*statements, time=time)
    parts = [word.split(":") if ":" in word else ["", word, word] for word in order.split()]
    place = {concept: at for at, (_, concept, _) in enumerate(parts)}
    relations = [(place[graph.concepts[a][0]], r, place[graph.concepts[b][0]]) for a, r, b in graph.relations]
    wordings = [(link, form) for link, _, form in parts]
    return Graph([(concept, None) for concept in place], relations, time=time, wordings=wordings)


def members_of(graphs, themes=None, hierarchy=()):
    miner = GraphMiner(hierarchy)
    miner.apply((str(key), graph) for key, graph in enumerate(graphs))
    return miner.members(miner.mine(Thresholds.of("graph")), LEAST, themes and np.array(themes))


def test_a_phrase_has_the_order_and_the_forms_of_most_texts():
    graphs = [worded("lose object card", order="card :lose:lost")] * 2
    graphs += [worded("lose object card", order=":lose:lost card")] * 3
    graphs += [worded("lose object card", order=":lose:losing :card:cards")]
    graphs += [worded("pay with visa", "visa attr new", order=":pay:paid new with:visa:Visa")] * 2
    members = members_of(graphs, hierarchy=[("visa", "brand")])
    phrases = {members.text(each): Phrases(members).of(each) for each in members.distinct.tolist()}
    assert (phrases["[lose]->(object)->[card]"], phrases["[lose]"]) == ("lost card", "lost")
    assert {"paid with new Visa", "paid with brand", "new Visa", "Visa", "brand"} <= set(phrases.values())
    members = members_of(graphs, hierarchy=[("visa", "ORG")])
    assert "paid with an organisation" in map(Phrases(members).of, members.distinct.tolist())


def test_themes_are_named_apart_by_what_others_lack():
    graphs = [worded("lose object card", order=":lose:lost card")] * 20
    graphs += [worded("lose object card", "abroad", order=":lose:lost card abroad")] * 6
    graphs += [worded("block object card", order="card :block:blocked")] * 10
    members = members_of(graphs, [7] * 20 + [8] * 6 + [9] * 10)
    names = theme_names(members, Phrases(members), Dialect())
    assert [name.phrase for name in names] == ["lost card", "abroad", "card blocked"]
    assert members.text(names[2].patterns[0]) == "[block]->(object)->[card]"


def test_a_name_that_is_parsed_in_many_ways_still_names_its_theme():
    ways = [("GPE", "Panama"), ("EVENT", "Panama Papers"), ("panama", None), ("ORG", "Panama")] * 2
    graphs = [Graph([way, ("leak", None)], [], wordings=[("", "Panama"), ("", "leak")]) for way in ways]
    members = members_of(graphs + [worded("leak", order="leak")] * 200, [7] * 8 + [-1] * 200)
    assert [name.phrase for name in theme_names(members, Phrases(members), Dialect())] == ["Panama"]


def test_a_theme_is_new_only_if_it_came_late_by_arrival_and_by_time():
    arrivals, times = np.arange(1000) // 20, np.arange(1000)
    late, mostly, split, past = (
        range(990, 1000),
        [5, 300, *range(985, 1000)],
        range(0, 1000, 50),
        range(500, 520),
    )
    themes = Ragged.of_lists([late, mostly, split, past, [100, 400, 700, 997, 998, 999]])
    assert are_new(themes, arrivals, times).tolist() == [True, True, False, False, False]
    assert not are_new(themes, arrivals, times[::-1]).any() and not are_new(themes, 0 * arrivals, times).any()


def test_a_theme_is_one_trend_in_place_of_its_phrases():
    rng, graphs, themes = random.Random(0), [], []
    for time in range(2000):
        is_new, is_other = time >= 1600 and rng.random() < 0.2, time >= 1600 and rng.random() < 0.1
        own = [rng.choice(["crash agent app", "freeze agent screen"])] * is_new + ["urgent"] * is_other
        graphs.append(said(*own, *chatter(rng), time=time))
        themes.append(12 if is_new else rng.choice([-1, 3]))
    members = members_of(graphs, themes)
    trends, _ = find_changes(members)
    assert list(map(members.text, trends.rows[:, 0])) == ["theme=12", "[urgent]"]
    timelines = count_timelines(members, [], np.array([1600]))
    counts = dict(zip(map(members.text, timelines.rows[:, 0]), timelines.counts.tolist(), strict=True))
    assert counts["theme=12"] == [0, themes.count(12)] and sum(counts["theme=3"]) == themes.count(3)
