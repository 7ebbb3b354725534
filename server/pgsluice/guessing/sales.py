"""What is plainly no sale or no product, as a job's `filter` and `exclude_items`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from psycopg import sql

from pgsluice.guessing.sample import Given, Source, named_in
from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.items import find_parent
from pgsluice_miners.guessing.profile import Series, joined
from pgsluice_miners.options.shape import folded

# The filter has these even if no row does yet. Other words join them once they are seen.
_VOID = "void|cancell?ed|deleted"
_OTHER_VOID = re.compile(
    r"(wc-|order[ _-]|sale[ _-])(void(ed)?|cancell?ed|deleted)|cancel|trash"
    r"|storniert|annul[ée]e?|(cancel|anul)ad[oa]|annullat[oa]|geannuleerd|anulowan[eay]|(di)?batal(kan)?"
    r"|iptal|отмен[её]н|已?取消|キャンセル"
)
_CHARGE = re.compile(
    r"((dotcom|next day|standard|express|international|extra) )?"
    r"(postage|carriage|shipping|freight|delivery|postage (and|&) packing|shipping (and|&) handling|p ?& ?p)"
    r"( (charge|fee|cost)s?)?|(bank|service|handling|packing|card|payment|amazon|transaction) ?(charge|fee)s?"
    r"|(\w+ )?(commission|surcharge)|(adjust )?bad debt|discount|rounding|sales tax|vat|gratuity"
    r"|versand(kosten)?|frais de (port|livraison)|gastos de envío"
)
# These may also be products, so they count only with a code that is unlike the others.
_MAYBE_CHARGE = re.compile(r"manual|samples?|adjustment|tax|tips?|fees?|test")
_PLACEHOLDER = re.compile(r"[(<\[]?(none|null|#?n/a|unknown|undefined|blank|no item|not set)[)>\]]?|[-?.]+")


def find_filter(source: Source, job: Given) -> str | None:
    """It passes every row that is not marked, so also one with no status or a new one."""
    key, item = (named_in(source.sample, job.get(f"{role}_column")) for role in ("basket", "item"))
    # A deleted product or customer takes back no sale.
    tables = {None, *(column.refers_to for column in key if len(key) == 1 and not column.named(names.PERSON))}
    columns = [
        c for c in source.sample if c.table in tables and c.type not in ("array", "json") and c not in item
    ]
    # Where rows are cases, such as bookings, being cancelled may be the very thing to explain.
    tests = {c: _test(source, c) for c in columns if item or c.named(names.DELETED)}
    if item and (parent := find_parent(source.sample, joined(key))):
        tests[parent[0]] = "{} IS NULL"
    safe = [(c, test) for c, test in tests.items() if test and _is_safe(source, c, test, job)]
    return " AND ".join(test.format(source.in_filters[column.name]) for column, test in safe) or None


def _test(source: Source, column: Series) -> str | None:
    """The condition, with {} for the column."""
    if column.named(names.DELETED, names.VOIDED):
        if column.is_moment:
            return "{} IS NULL"
        # As text, it fits whatever type an empty column gets later. Yes, true, or any date is a mark.
        return "{} IS NOT TRUE" if column.type == "boolean" else "({}::text ~* '^[tyx]|[1-9]') IS NOT TRUE"
    if column.type != "text":
        return None
    if column.named(names.STATUS, names.SORT):
        query = "SELECT DISTINCT lower(btrim(c0::text)) FROM {rows} LIMIT 1000"
        seen = {text for (text,) in source.select(query, [column.name]) if text}
    else:
        # With a name such as `member_status`, it is about something else.
        is_status = column.distinct <= 12 and not column.named(names.OTHER_PARTY, names.ITEM, names.TITLE)
        seen = {text.lower() for text in column.counts if is_status}
    others = sorted(filter(_OTHER_VOID.fullmatch, seen))
    if not (column.named(names.STATUS) or others or any(re.match(_VOID, text) for text in seen)):
        return None
    return f"({{}}::text ~* '^ *({'|'.join([_VOID, *(f'{text} *$' for text in others)])})') IS NOT TRUE"


def _is_safe(source: Source, column: Series, test: str, job: Given) -> bool:
    """A mark on all rows means something else. A negative void must stay, to undo its sale."""
    amounts = named_in(source.sample, job.get("quantity_column") or job.get("value_column"))[:1]
    ((rows, marked, undoing),) = source.select(
        "SELECT count(*), count(*) FILTER (WHERE NOT ({test})), "
        "count(*) FILTER (WHERE NOT ({test}) AND {negative}) FROM {rows}",
        [each.name for each in (column, *amounts)],
        test=sql.SQL(test.format("c0")),
        negative=sql.SQL("c1::numeric < 0" if amounts else "false"),
    )
    return not marked or bool(marked < rows and undoing * 2 <= marked)


def find_items(source: Source, job: Given) -> tuple[list[str], bool]:
    """The items that are no products, and whether some others are spelled in several ways."""
    item, *label = (
        c for role in ("item", "label") for c in named_in(source.sample, job.get(f"{role}_column"))
    )
    rows = source.select(
        'SELECT item COLLATE "C", label COLLATE "C", count(*) '
        "FROM (SELECT {item}::text, {label}::text FROM {rows}) s(item, label) "
        "WHERE btrim(item) <> '' GROUP BY 1, 2 ORDER BY 1, 2",
        [column.name for column in (item, *label)],
        item=sql.SQL("unnest(c0)" if item.type == "array" else "c0"),
        label=sql.SQL("c1" if label else "NULL"),
    )
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for code, text, count in rows:
        labels[code][_words(text or "")] += count
    targets = set(map(folded, job.get("targets") or ()))
    excluded = [code for code in _no_products(item, labels) if folded(code) not in targets]
    products = labels.keys() - set(job.get("exclude_items", excluded))
    return excluded, len(set(map(folded, products))) < len(products)


def _no_products(item: Series, labels: dict[str, Counter[str]]) -> Iterator[str]:
    """A product's lines may have notes in place of its label, so only the commonest label counts."""
    numbered = {code for code in labels if any(map(str.isdigit, code))}
    for code, counts in labels.items():
        label = max(filter(None, counts), key=counts.__getitem__, default="")
        is_odd = code not in numbered and len(numbered) > 0.8 * len(labels)
        is_charge = any(
            _CHARGE.fullmatch(text) or (is_odd and _MAYBE_CHARGE.fullmatch(text))
            for text in (_words(code), label)
        )
        is_placeholder = _PLACEHOLDER.fullmatch(_words(code)) and (not label or _PLACEHOLDER.fullmatch(label))
        if code.isprintable() and (is_placeholder or (is_charge and not item.named(names.NOT_FOR_SALE))):
            yield code


def _words(text: str) -> str:
    return " ".join(folded(text).replace("_", " ").split())
