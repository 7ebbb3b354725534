"""What is plainly no sale or no product, as a job's `filter` and `exclude_items`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from psycopg import sql

from pgsluice.database import Connection, value
from pgsluice.guessing import names
from pgsluice.guessing.sample import Given, Sample, Series, named_in
from pgsluice_miners.options.shape import folded

# The filter has these even if no row does yet. Other words join them once they are seen.
_VOID = "void|cancell?ed|deleted"
_OTHER_VOID = re.compile(
    r"(wc-|order[ _-]|sale[ _-])(void(ed)?|cancell?ed|deleted)|cancel|trash"
    r"|storniert|annul[ée]e?|(cancel|anul)ad[oa]"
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


def find_filter(connection: Connection, source: str, sample: Sample, job: Given) -> str | None:
    """It passes every row that is not marked, so also one with no status or a new one."""
    # Where rows are cases, such as bookings, being cancelled may be the very thing to explain.
    marks = (
        (names.DELETED, names.VOIDED, names.STATUS, names.SORT)
        if job.get("item_column")
        else (names.DELETED,)
    )
    columns = (c for c in sample if c.named(*marks) and c.type not in ("array", "json"))
    conditions = (_condition(connection, source, c) for c in columns if c.name != job.get("item_column"))
    return " AND ".join(c for c in conditions if c and _is_safe(connection, source, c, job)) or None


def _condition(connection: Connection, source: str, column: Series) -> str | None:
    name = value(connection, "SELECT quote_ident(%s)", [column.name])
    if column.named(names.DELETED, names.VOIDED):
        if column.is_moment:
            return f"{name} IS NULL"
        if column.type == "boolean":
            return f"{name} IS NOT TRUE"
        # As text, it fits whatever type an empty column gets later. Yes, true, or any date is a mark.
        return f"({name}::text ~* '^[tyx]|[1-9]') IS NOT TRUE"
    if column.type != "text":
        return None
    query = sql.SQL("SELECT DISTINCT lower(btrim({}::text)) FROM {} LIMIT 1000")
    seen = sorted(
        text for (text,) in connection.execute(query.format(sql.SQL(name), sql.SQL(source))) if text
    )
    others = [text for text in seen if _OTHER_VOID.fullmatch(text)]
    if not (column.named(names.STATUS) or others or any(re.match(_VOID, text) for text in seen)):
        return None
    pattern = "|".join([_VOID, *(rf"{text}\M" for text in others)])
    return f"({name}::text ~* '^ *({pattern})') IS NOT TRUE"


def _is_safe(connection: Connection, source: str, condition: str, job: Given) -> bool:
    """A mark on all rows means something else. A negative void must stay, to undo its sale."""
    amounts = (job.get("quantity_column") or job.get("value_column") or "").split(", ")[0]
    negative = sql.SQL("{}::numeric < 0").format(sql.Identifier(amounts)) if amounts else sql.SQL("false")
    query = sql.SQL(
        "SELECT count(*), count(*) FILTER (WHERE NOT ({0})), count(*) FILTER (WHERE NOT ({0}) AND {1}) "
        "FROM {2}"
    )
    ((rows, marked, undoing),) = connection.execute(
        query.format(sql.SQL(condition), negative, sql.SQL(source))
    )
    return not marked or bool(marked < rows and undoing * 2 <= marked)


def find_items(connection: Connection, source: str, sample: Sample, job: Given) -> tuple[list[str], bool]:
    """The items that are no products, and whether some others are spelled in several ways."""
    (item, *_), label = named_in(sample, job["item_column"]), named_in(sample, job.get("label_column"))
    element = sql.SQL("unnest({})::text" if item.type == "array" else "{}::text").format(
        sql.Identifier(item.name)
    )
    words = sql.SQL("{}::text").format(sql.Identifier(label[0].name) if label else sql.NULL)
    query = sql.SQL(
        'SELECT item COLLATE "C", label COLLATE "C", count(*) FROM (SELECT {}, {} FROM {}) s(item, label) '
        "WHERE btrim(item) <> '' GROUP BY 1, 2 ORDER BY 1, 2"
    )
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for code, text, count in connection.execute(query.format(element, words, sql.SQL(source))):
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
