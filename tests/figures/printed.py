"""Recounting what the commands print. A line with a figure that isn't recounted fails."""

import json
import re

from pgsluice.cli import app

RANKED = ("insights", "trends", "declines", "differences", "bundles", "follow_ups")
_NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?%?|<0\.01%|>99\.9%"


def agrees(text, true):
    """Whether it is the true figure, rounded to the digits that it shows."""
    if text[0] in "<>":
        return 0 < true < 0.0001 if text[0] == "<" else 0.999 < true < 1
    digits, _, power = text.replace(",", "").rstrip("%").partition("e")
    scale = 10.0 ** int(power or 0) / (100 if text.endswith("%") else 1)
    half = 0.5 * 10.0 ** -len(digits.partition(".")[2])
    return abs(float(digits) - float(true) / scale) <= half * (1 + 1e-9)


def says(line, template, *true):
    """Whether the line fits, where # is a number and * any text. If so, its numbers must be true."""
    pattern = re.escape(template).replace(r"\#", f"({_NUMBER})").replace(r"\*", ".*?")
    if found := re.fullmatch(pattern, line.strip()):
        assert all(agrees(*pair) for pair in zip(found.groups(), true, strict=True)), (line, true)
    return bool(found)


def check_sentences(lines, sentences):
    """Each sentence is a template and its true figures. Returns the templates that were used."""
    used = set()
    for line in lines:
        fitting = [template for template, *true in sentences if says(line, template, *true)]
        assert fitting or not re.search(r"\d", line), f"this is not recounted: {line}"
        used.update(fitting)
    return used


def check_table(text, rows):
    """`rows` has a dict for each line after the heading."""
    names, *lines = (re.split(r"\s{2,}", line.strip()) for line in text.strip("\n").splitlines())
    for cells, row in zip(lines, rows, strict=True):
        values = [row[name] for name in names if row[name] is not None]
        for cell, true in zip([cell for cell in cells if cell.strip("█")], values, strict=True):
            if isinstance(true, bool):
                assert cell == ("yes" if true else "no"), (cells, row)
            elif isinstance(true, str):
                assert cell == true or true.replace("T", " ").startswith(cell), (cells, row)
            else:
                assert agrees(cell, true), (cells, row)


class Terminal:
    """Runs commands in this process."""

    def __init__(self, url, capsys):
        self._url, self._capsys = url, capsys

    def __call__(self, command, *words):
        """Its standard output and standard error."""
        self._capsys.readouterr()
        assert not app([*command.split(), "--database", self._url, *map(str, words)], standalone_mode=False)
        return self._capsys.readouterr()


def run_sentences(recount):
    """Those of `run`. The views have been recounted by now."""
    (job,) = recount.rows("TABLE sluice.jobs")
    (run,) = recount.rows("SELECT * FROM sluice.runs ORDER BY run_id DESC LIMIT 1")
    (rules,) = recount.rows(
        "WITH now AS (SELECT rule_id FROM sluice.rules) "
        "SELECT (SELECT count(*) FROM (TABLE now EXCEPT TABLE earlier_rules) r) AS added, "
        "(SELECT count(*) FROM (TABLE earlier_rules EXCEPT TABLE now) r) AS removed"
    )
    (others,) = recount.rows("SELECT count(*) FROM rejected")
    ran = f"{job['job']}: {run['mode']} of # * (rules +# −#) in * s; # patterns and # rules"
    figures = run["changed_baskets"], rules["added"], rules["removed"], job["patterns"], job["rules"]
    ignored = job["ignored_lines"]
    return [
        (ran, *figures),
        (f"{ran} in the # that count", *figures, job["baskets"]),
        ("# lines are ignored, for a missing or excluded value in stock_code (#).", ignored, ignored),
        ("# baskets are not counted, for holding only returns.", job["return_baskets"]),
        ("Notice: # basket or graph is rejected, and left out until mended.*", others["count"]),
    ]


def finding_sentences(recount):
    """Those of `mine`, for every finding that it might show."""
    rows, sentences = recount.rows, []
    (totals,) = rows("SELECT baskets() AS baskets, count(DISTINCT item) AS items FROM held")
    commonest = rows("SELECT label, support FROM sluice.items ORDER BY count DESC, item LIMIT 3")
    listed = ", ".join(f"{item['label']} (#)" for item in commonest)
    shares = [item["support"] for item in commonest]
    sentences.append((f"# * hold # different *. The commonest: {listed}.", *totals.values(), *shares))
    for view in RANKED:
        found = ranked(recount, view)
        sentences.append((f"*({view}: # of #):", min(len(found), 5 if view == "insights" else 3), len(found)))
        sentences += [sentence_of(view, row) for row in found]
    return sentences


def ranked(recount, view):
    """Its rows, each with the labels of its items."""
    items = "antecedent_items || consequent_items" if view == "insights" else "items"
    labels = f"SELECT label FROM unnest({items}) WITH ORDINALITY u (item, n) JOIN sluice.items USING (item)"
    return recount.rows(f"SELECT *, ARRAY({labels} ORDER BY n) AS labels FROM sluice.{view}")


def sentence_of(view, row):
    if view == "insights" and row["quantity_matters"]:
        return sentence_in_ranges(row)
    if view == "insights":
        template = (
            f"Of the * with {row['antecedent']}, # also have {row['consequent']}, against # of all (# *)."
        )
        return template, row["confidence"], row["consequent_count"] / row["baskets"], row["count"]
    if view == "bundles":
        expected = [row["expected_count"]] * (row["expected_count"] >= 1)
        extra = [row["extra_value"]] * (row["value"] is not None)
        names, chance = " + ".join(row["labels"]), "#" if expected else "under 1"
        template = f"{names} sell together in # *, against {chance} by chance."
        return template + " The extra * are worth #." * len(extra), row["count"], *expected, *extra
    if view == "follow_ups":
        template = f"Of the # customers who bought {row['label']}, # went on to try {row['follower_label']}"
        figures = row["confidence"], row["confidence"] / row["lift"], row["median_days"]
        return f"{template}, against # expected; typically # day* later.", row["item_customers"], *figures
    if view == "differences":
        template = f"{row['pattern']} is in # of the * of {row['segment']}, against # elsewhere."
        return template, row["support"], row["rest_support"]
    name, before, after = row["pattern"], row["support_before"], row["support_after"]
    when = f"{row['onset'].day} {row['onset']:%b %Y}"
    if after == 0:
        return f"{name} is gone since {when}. It was in # of *.", before
    moved = f"went from # to # of * around {when}" if before else f"is new since {when}, and in # of *"
    if row["nature"] == "returning":
        moved = f"is back since {when}, and went from # to # of *"
    now = [row["support_now"]] * bool(re.search(r" Lately [\d<>]", row["headline"]))
    lately = " Lately #." if now else " Lately none." * (row["support_now"] == 0)
    return f"{name} {moved}.{lately}", *[before] * bool(before), after, *now


def sentence_in_ranges(row):
    """For items that sell in whole numbers."""

    def within(label, low, high):
        if high:
            return " to ".join(f"{each:,.0f}" for each in sorted({low or 1, high})) + f" × {label}"
        return f"{low:,.0f} or more × {label}" if low else label

    def listed(words):
        return " and ".join([", ".join(words[:-1]), words[-1]] if words[1:] else words)

    bounds, length = (
        list(zip(row["quantity_from"], row["quantity_to"], strict=True)),
        row["antecedent_length"],
    )
    words = [within(label, *own) for label, own in zip(row["labels"], bounds, strict=True)]
    template = f"Of the # * with {listed(words[:length])}, # have {listed(words[length:])}"
    counts = row["plain_antecedent_count"], row["plain_count"]
    if "; most often" not in row["headline"]:
        return f"{template}.", *counts
    usual = [each for each, own in zip(row["usual_quantities"], bounds, strict=True) if any(own)]
    return f"{template}; most often {listed('#' * len(usual))}.", *counts, *usual


def check_lists(terminal, recount):
    """A table shows the rows of the JSON, which are rows of the view."""
    views = ["patterns", "rules", "insights", "trends", "declines", "items"]
    views += ["partners", "substitutes", "bundles"] * (not recount.is_graph)
    for view in views + ["differences"] * bool(recount.job["segment_column"]):
        rows = json.loads(terminal(view, "sales", "--format", "json").out)
        missing = f"SELECT * FROM json_populate_recordset(NULL::sluice.{view}, %s) EXCEPT TABLE sluice.{view}"
        assert rows and not recount.rows(missing, json.dumps(rows)), view
        check_table(terminal(view, "sales").out, rows)
    (job,) = recount.db.execute("SELECT to_json(j) FROM sluice.jobs j").fetchone()
    check_table(terminal("job list").out, [job])
    check_table(terminal("status").out.split("\n\n")[0], [job])
    fields = dict(re.findall(r"(?m)^(\w+) +([\d,]+)$", terminal("job show", "sales").out))
    assert "baskets" in fields and all(agrees(text, job[name]) for name, text in fields.items())


def check_explain(terminal, recount, items):
    """For some items, or concepts. It also covers `sluice.baskets`, `history` and `recommend`."""
    rows = recount.rows
    recount.db.execute(
        "DROP TABLE IF EXISTS explained; CREATE TEMP TABLE explained AS SELECT * FROM basket WHERE basket IN "
        f"({' INTERSECT '.join(f'SELECT basket FROM held WHERE item = {item!r}' for item in items)})"
    )
    head, singles, _, history, _, partners, *instead, _, newest = terminal(
        "explain", "sales", *items
    ).out.split("\n\n")
    query = "SELECT substitute AS item, substitute_label AS label, score FROM sluice.substitutes"
    if substitutes := rows(f"{query} WHERE ARRAY[item] = %s ORDER BY rank", items):
        check_table(instead[1], substitutes)
    bundles = rows("SELECT headline FROM sluice.bundles WHERE items @> %s ORDER BY rank LIMIT 3", items)
    assert not bundles or instead[-1].splitlines() == [row["headline"] for row in bundles]

    own = [row for item in items for row in rows("SELECT * FROM sluice.items WHERE item = %s", item)]
    check_table(singles, [row | {"pattern": f"[{row['item']}]"} for row in own])
    ((count, total),) = recount.db.execute("SELECT count(*), baskets() FROM explained")
    if len(items) == 1:
        assert says(head.splitlines()[1], "In # of # * (#).", count, total, count / total), head
    else:
        lift = count / total / own[0]["support"] / own[1]["support"]
        assert says(head.splitlines()[1], "In # of # * (#): # times *", count, total, count / total, lift), (
            head
        )

    periods = rows(
        """SELECT date_trunc(%s, b.at)::date::text AS "from", count(e), count(*) AS baskets,
            count(*) AS graphs, count(e) / count(*)::float8 AS share
        FROM basket b LEFT JOIN explained e USING (basket) GROUP BY 1 ORDER BY 1""",
        "week" if recount.is_graph else "month",
    )
    check_table(history, periods)

    offers = [re.split(r"\s{2,}", line)[0] for line in partners.splitlines()[1:]]
    assert offers
    if recount.is_graph:
        query = (
            "SELECT %s AS pattern, count(e), count(e) / %s AS confidence, "
            "count(e) / %s * baskets() / count(*) AS lift FROM ({}) g LEFT JOIN explained e ON basket = graph"
        )
        share = float(count)
        check_table(partners, [rows(query.format(recount.covered(o)), o, share, share)[0] for o in offers])
        return
    # For several items, an offer has the measures of the one that speaks most for it.
    query = (
        "SELECT partner AS item, nullif(partner_label, partner) AS label, count, confidence, lift "
        "FROM sluice.partners WHERE item = ANY (%s) AND partner = %s ORDER BY weight DESC LIMIT 1"
    )
    check_table(partners, [rows(query, items, offer)[0] for offer in offers])
    for offer in json.loads(terminal("recommend", "sales", *items, "--format", "json").out):
        (true,) = rows(query, items, offer["item"])
        assert all(agrees(f"{offer[name]:.9f}", true[name]) for name in ("confidence", "lift")), (offer, true)
    check_table(newest, rows("SELECT basket, at::text AS time, size FROM explained ORDER BY at DESC LIMIT 5"))


def check_tree(terminal, recount):
    """Its totals, and its header table or its clusters. How baskets share nodes is the tree's own affair."""
    facts, *parts = terminal("tree", "sales").out.split("\n\n")
    if recount.is_graph:
        clusters, links = recount.rows("TABLE sluice.clusters"), recount.rows("TABLE sluice.cluster_links")
        assert says(
            facts, "graphs: #, clusters: #, links: #", recount.job["baskets"], len(clusters), len(links)
        )
        lines = [line.lstrip("│├└─ ").removesuffix(" (see above)") for line in parts[0].splitlines()]
        sentences = [(f"{c['description']} (#, cohesion #)", c["size"], c["cohesion"]) for c in clusters]
        assert check_sentences([line for line in lines if not line.startswith("…")], sentences)
        return
    assert says(facts, "# baskets, *", recount.job["baskets"]), facts
    counts = {
        (row["label"], row["term"]): row["sum"]
        for row in recount.rows(
            "SELECT label, term, sum(degree) FROM degree JOIN sluice.items USING (item) GROUP BY 1, 2"
        )
    }
    for line in parts[0].splitlines()[1:]:
        member, count, *_ = re.split(r"\s{2,}", line)
        label, _, term = member.partition(": ")
        assert agrees(count, counts[label, term.partition(" ")[0]]), line
