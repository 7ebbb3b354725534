"""The definitions of the basket kinds, written as plainly as possible. It shares nothing with the miners.

A line is (basket, item, quantity, time), perhaps with a dict of other columns at its end.
"""

import unicodedata
from collections import Counter, defaultdict, namedtuple
from decimal import Decimal
from fractions import Fraction
from itertools import combinations
from math import ceil, floor

NAMES = {
    1: ["Any"],
    2: ["Low", "High"],
    3: ["Low", "Middle", "High"],
    4: ["Very low", "Low", "High", "Very high"],
}


def exact(number):
    return Fraction(str(number))


Basket = namedtuple("Basket", "time held values segment")
ALL = object()


def columns(options, role):
    return (options.get(f"{role}_column") or "").replace(",", " ").split()


def has_items(options):
    return options.get("item_column", "item") is not None


def key_of(item, options):
    return unicodedata.normalize("NFKC", item).lower().strip() if options.get("fold_items") else item


def is_excluded(name, options):
    return key_of(name, options) in [key_of(each, options) for each in options.get("exclude_items") or ()]


def is_ignored(line, options):
    if not has_items(options):
        return line[0] is None or line[3] is None
    return None in line or not line[1].strip(" ") or is_excluded(line[1], options)


def counted_lines(lines, options):
    """Those that aren't ignored, with each item in its commonest spelling."""
    lines = [(*line, {})[:5] for line in lines if not is_ignored(line, options)]
    if not has_items(options):
        return [(line[0], None, 1, *line[3:]) for line in lines]
    spellings = Counter(line[1] for line in lines)
    names = {}
    for item in sorted(spellings, key=lambda item: (-spellings[item], item)):
        names.setdefault(key_of(item, options), item)
    return [(line[0], names[key_of(line[1], options)], *line[2:]) for line in lines]


def described(name, cell, is_inside=False):
    if isinstance(cell, dict):
        return [each for key, part in cell.items() for each in described(f"{name}.{key}", part, True)]
    if isinstance(cell, list):
        return [each for part in cell for each in described(name, part, True)]
    if isinstance(cell, bool):
        return [f"{name}={str(cell).lower()}"] if is_inside else [name] * cell
    return [f"{name}={cell}"] if cell is not None and str(cell).strip(" ") else []


def categories(line, options):
    return [each for name in columns(options, "category") for each in described(name, line[4][name])]


def value_of(line, options):
    cells = [line[2] if name == "quantity" else line[4][name] for name in columns(options, "value")]
    return exact(cells[0] or 0) * exact(cells[1] or 0 if cells[1:] else 1) if cells else 0


def basket_of(lines, options):
    """`values` has the value of each item and category, and under None that of the whole basket."""
    sums, values, attributes = defaultdict(Fraction), defaultdict(Fraction), {}
    for _, item, quantity, *_ in lines if has_items(options) else ():
        sums[item] += exact(quantity)
    for line in lines:
        value = round(value_of(line, options), 6)
        values[None] += value
        if sums[line[1]] > 0:
            values[line[1]] += value
            for category in categories(line, options):
                sums[category] += exact(line[2])
                values[category] += value
        for name in columns(options, "attribute"):
            if options["kind"].startswith("fuzzy") and type(cell := line[4][name]) in (int, Decimal):
                attributes[name] = min(attributes.get(name, exact(cell)), exact(cell))
            else:
                attributes |= dict.fromkeys(described(name, line[4][name]))
    size = len({line[1] for line in lines if sums[line[1]] > 0})
    held = {name: quantity for name, quantity in sums.items() if quantity > 0} | attributes
    segments = [line[4][name] for name in columns(options, "segment") for line in lines]
    segment = min((each for each in segments if each is not None), default=None)
    basket = Basket(min(line[3] for line in lines), held, values, segment)
    return (basket, size) if size or (held and not has_items(options)) else None


def lines_in_scope(lines, options):
    """For each key inside the window and the size limit: its lines, and its basket or None."""
    grouped = defaultdict(list)
    for line in counted_lines(lines, options):
        grouped[line[0]].append(line)
    found = [(own, *(basket_of(own, options) or (None, 0))) for own in grouped.values()]
    times = [basket.time for _, basket, _ in found if basket]
    start = max(times) - exact(options["max_age"]) if options.get("max_age") and times else None
    return [
        (own, basket)
        for own, basket, size in found
        if (start is None or min(line[3] for line in own) >= start)
        and size <= (options.get("max_basket_size") or size)
    ]


def shaped_baskets(lines, options):
    return [basket for _, basket in lines_in_scope(lines, options) if basket]


def return_baskets(lines, options):
    return sum(basket is None for _, basket in lines_in_scope(lines, options)) if has_items(options) else 0


def net_values(lines, options):
    """{member: value}, with the returns. An attribute has that of its baskets' lines."""
    values = defaultdict(Fraction)
    for own, _ in lines_in_scope(lines, options):
        names = columns(options, "attribute")
        attributes = {each for line in own for name in names for each in described(name, line[4][name])}
        for line in own:
            for member in (line[1], *categories(line, options), *attributes):
                values[member] += round(value_of(line, options), 6)
    return values


def labels(lines, options):
    """{item: label}, for the items of the baskets that count. Two items may share one."""
    found, scope = {}, [(own, basket) for own, basket in lines_in_scope(lines, options) if basket]
    for item in {line[1] for own, basket in scope for line in own if line[1] in basket.held}:
        holders = [(basket.time, own) for own, basket in scope if item in basket.held]
        start = min(sorted(time for time, _ in holders)[-20:])
        for some in (
            [line for time, own in holders if time >= start for line in own],
            counted_lines(lines, options),
        ):
            votes = Counter(
                (line[4][options["label_column"]] or "").strip() for line in some if line[1] == item
            )
            if ranked := sorted((-count, label) for label, count in votes.items() if label):
                found.setdefault(item, ranked[0][1])
        found.setdefault(item, item.strip())
    return found


def baskets_of(lines, options):
    """A list of (time, {member: quantity}). An attribute that is no number has None."""
    return [basket[:2] for basket in shaped_baskets(lines, options)]


def fresh_terms(baskets, options):
    """{item: [(term, peak)]}, as a rebuild chooses them."""
    terms = {}
    for item in {item for _, held in baskets for item in held}:
        if any(held.get(item, 0) is None for _, held in baskets):
            terms[item] = [("Any", 1)]
            continue
        if options.get("peaks"):
            terms[item] = list(zip(options["terms"], map(exact, options["peaks"]), strict=True))
            continue
        values = sorted(held[item] for _, held in baskets if item in held)
        count = options.get("term_count") or 3
        shares = [Fraction(1, 10) + Fraction(8, 10) * i / (count - 1) for i in range(count)]
        peaks = sorted({values[ceil(share * len(values)) - 1] for share in shares})
        terms[item] = list(zip(NAMES[len(peaks)], peaks, strict=True))
    return terms


def degree(quantity, peaks, i, alpha):
    if quantity < peaks[i]:
        raw = 1 if i == 0 else max(0, (quantity - peaks[i - 1]) / (peaks[i] - peaks[i - 1]))
    else:
        raw = 1 if i == len(peaks) - 1 else max(0, (peaks[i + 1] - quantity) / (peaks[i + 1] - peaks[i]))
    if alpha is not None:
        return int(raw >= exact(alpha))
    return Fraction(floor(raw * 55440 + Fraction(1, 2)), 55440)


def graded(baskets, options, terms):
    """Baskets as (time, {(item, term): degree})."""
    if not options["kind"].startswith("fuzzy"):
        return [(time, {(item, None): 1 for item in held}) for time, held in baskets]
    alpha = options.get("alpha_cut")
    result = [
        (
            time,
            {
                (item, term): degree(
                    1 if quantity is None else quantity, [peak for _, peak in terms[item]], i, alpha
                )
                for item, quantity in held.items()
                for i, (term, _) in enumerate(terms[item])
            },
        )
        for time, held in baskets
    ]
    members = {(item, term) for item, own in terms.items() for term, _ in own}
    if options.get("strongest_only"):
        members = {
            max(((item, term) for term, _ in own), key=lambda m: sum(held.get(m, 0) for _, held in result))
            for item, own in terms.items()
        }
    return [(time, {m: d for m, d in held.items() if d and m in members}) for time, held in result]


def mine(lines, options, terms=None, segment=ALL):
    """Patterns {members: (count, baskets, since, last)} and rules {(left, right): (count, a, b, n, e)}."""
    shaped = shaped_baskets(lines, options)
    plain = [basket[:2] for basket in shaped]
    baskets = graded(plain, options, fresh_terms(plain, options) | (terms or {}))
    baskets = [each for each, basket in zip(baskets, shaped, strict=True) if segment in (ALL, basket.segment)]
    timed = options["kind"].endswith("up_to_date")
    support = exact(options["min_support"])
    least = exact(options.get("min_count") or (20 if timed else 1))
    least = least if segment is ALL else max(least, 5)
    on_one_line = {
        frozenset(pair)
        for line in counted_lines(lines, options)
        for pair in combinations([line[1], *categories(line, options)], 2)
    }
    targets = [key_of(name, options) for name in options.get("targets") or ()]

    def is_target(member):
        return not targets or key_of(member[0], options) in targets

    def degrees(members, among):
        return [min(held.get(member, 0) for member in members) for _, held in among]

    candidates = {
        members
        for _, held in baskets
        for length in range(1, options.get("max_length", 4) + 1)
        for members in combinations(sorted(held), length)
        if len({item for item, _ in members}) == length
        and not any({one[0], other[0]} in on_one_line for one, other in combinations(members, 2))
    }
    patterns, rules = {}, {}
    for members in candidates:
        seen = sorted({time for time, held in baskets if all(member in held for member in members)})
        for since in [None, *seen] if timed else [None]:
            among = [basket for basket in baskets if since is None or basket[0] >= since]
            count = sum(degrees(members, among))
            if count >= least and count >= support * len(among):
                break
        else:
            continue
        patterns[members] = count, len(among), since, seen[-1] if timed else None
        for size in range(1, min(options.get("max_consequent", 1), len(members) - 1) + 1):
            for right in combinations(filter(is_target, members), size):
                left = tuple(member for member in members if member not in right)
                xs, ys = ([d for d in degrees(side, among) if d] for side in (left, right))
                if count >= exact(options.get("min_confidence", "0.1")) * sum(xs):
                    expected = Fraction(sum(min(x, y) for x in xs for y in ys), len(among))
                    rules[left, right] = count, sum(xs), sum(ys), len(among), expected
    wanted = [set(members) for members in patterns if any(map(is_target, members))] if targets else None
    return {
        members: found
        for members, found in patterns.items()
        if wanted is None or any(whole >= set(members) for whole in wanted)
    }, rules


def summaries(lines, options, patterns, segment=ALL):
    """{members: (value, is_closed, is_maximal)} for what `mine` gave."""
    baskets = [basket for basket in shaped_baskets(lines, options) if segment in (ALL, basket.segment)]
    result = {}
    for members, (count, size, since, _) in patterns.items():
        names, value = [name for name, _ in members], None
        if columns(options, "value"):
            holders = [
                b for b in baskets if b.held.keys() >= set(names) and (since is None or b.time >= since)
            ]
            sold = [name for name in names if holders[0].held[name] is not None] or [None]
            value = sum(basket.values[name] for basket in holders for name in sold)
        longer = [found[:2] for other, found in patterns.items() if set(other) > set(members)]
        result[members] = value, (count, size) not in longer, not longer
    return result


def assert_same(found, expected):
    """Equal keys, and equal values but for the rounding of floats."""
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        for got, wanted in zip(found[key], values, strict=True):
            close = got is not None and wanted is not None and abs(got - wanted) <= 1e-11 * abs(wanted)
            assert got == wanted or close, (key, found[key], values)
