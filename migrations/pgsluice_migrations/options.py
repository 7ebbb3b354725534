"""Every option of a job: those of the miners, and those that say what to read and when."""

from functools import partial

from pgsluice_miners.options.declared import MINING_OPTIONS, Option, Range
from pgsluice_miners.options.kinds import BASKET_KINDS, CRISP_KINDS, GRAPH_KINDS, KINDS

GRAPH_FORMATS = ("json", "penman", "conllu", "cgif", "document", "text")

_text = partial(Option, type="text")
_required = partial(_text, required_by=tuple(KINDS))
_column = partial(_text, kinds=BASKET_KINDS)
_graph = partial(_text, kinds=GRAPH_KINDS, required_by=GRAPH_KINDS)

OPTIONS = (
    _required("kind", help="What to mine.", choices=tuple(KINDS)),
    _required("source", help="The table or view, with a row per basket line or per graph."),
    _required("basket_column", help="The key of a basket or graph. Separate several columns with commas."),
    _column(
        "item_column", help="The column, of any type, whose text is the item; of an array, each element."
    ),
    _column(
        "label_column",
        help="The column with an item's name for readable text: the commonest of its newest 20 baskets.",
        unset="the item",
    ),
    _column(
        "quantity_column",
        help="The column with a line's quantity.",
        unset="1, or -1 where the value is negative",
    ),
    _text("time_column", help="A date, timestamp or number; or a date and a time of day."),
    _text("filter", help="An SQL condition on the source's rows. It may name table.column."),
    Option(
        "watch",
        "jsonb",
        "For a view: a JSON object of base tables and their columns that hold the key.",
        unset="worked out",
    ),
    *MINING_OPTIONS.values(),
    _graph("graph_column", help="The column that holds the graph."),
    _graph("graph_format", help="The graph's format.", choices=GRAPH_FORMATS),
    _graph("hierarchy", help="A table of types, with text columns child and parent.", required_by=()),
    _text("schedule", help="When to run: an interval or a five-field cron line.", default="1 minute"),
    _text("rebuild_schedule", help="The same, for reading the whole source again.", default="1 day"),
    _text("timezone", help="The time zone of cron lines, and in which the source is read.", default="UTC"),
    _column("category_column", help="Columns with the categories of a line's item, such as its department."),
    _text(
        "attribute_column",
        help="Columns that describe a basket or graph; * for all that have no other use and identify no one.",
    ),
    _text("value_column", help="The column with a line's value, or two to multiply.", kinds=CRISP_KINDS),
    _text(
        "max_age", help="Mine only what is at most this much older than the newest: an interval, or a number."
    ),
    _column("segment_column", help="Also mine each value of this column apart, such as each store."),
    _graph("language", help="The language of raw text.", default="en", required_by=()),
    Option(
        "content_words",
        "boolean",
        "Map CoNLL-U to its content words, as raw text is.",
        False,
        kinds=GRAPH_KINDS,
    ),
    Option(
        "ignore_fields",
        "text[]",
        "Fields of documents to pass over; * stands for any text.",
        kinds=GRAPH_KINDS,
    ),
    Option(
        "shards",
        "integer",
        "Split the baskets into this many parts, which --dask keeps on a cluster.",
        range=Range(1, 256),
        kinds=BASKET_KINDS,
        unset="1, in the server",
    ),
    Option("keep_names", "boolean", "In raw text, keep people's names.", False, kinds=GRAPH_KINDS),
    Option(
        "joins",
        "jsonb",
        "A JSON object of other tables, and the columns that hold their primary keys.",
        unset="the foreign keys",
    ),
    _column(
        "customer_column",
        help="The column with a basket's customer, so that one customer's habit is no finding.",
    ),
    _column(
        "available_column",
        help="A boolean or a stock level that says whether a line's item is on offer.",
        unset="whether it still sells",
    ),
    Option(
        "theme_count",
        "integer",
        "How many themes to group raw texts into.",
        range=Range(1, 10_000),
        kinds=GRAPH_KINDS,
        unset="as many as they call for",
    ),
)


def describe(option: Option) -> str:
    """Its help, range and default, for the flags, the views' comments and the reference page."""
    first = option.kinds[0]
    default = option.default_for(first)
    others = [f"; {kind} {own}" for kind in option.kinds if (own := option.default_for(kind)) != default]
    shown = f"{default:,}" if type(default) is int else "off" if default is False else default or option.unset
    allowed = f" It must be {option.wanted(first)}." if option.range or option.choices else ""
    return option.help + allowed + (f" Default: {shown}{''.join(others)}." if shown else "")
