"""What a column's name says of its role. Each pattern is for a whole name, in snake case without accents."""

import re
import unicodedata
from functools import lru_cache

import inflection

_CODE = "id|uuid|no|nr|num|number|nummer|key|code|ref|reference|cod|codigo|kode?|numero|nomor"
_TITLE = "name|title|desc|description|label|bezeichnung"
_ITEMS = (
    "(line_?)?item|product|prod|article|artikel|produkt|produit|producto|articulo|good|stock|variant"
    "|movie|film|book|track|song|artist|page|course|drug|ingredient|tag|skill|symptom|dish"
)


def _key(things: str) -> re.Pattern[str]:
    return re.compile(
        rf"({things})s?|(\w+_)?({things})s?_?(unique_id|{_CODE}|name)|({_CODE})_(de_)?({things})"
    )


ORDER = _key(
    "order|invoice|transaction|trans|txn|tx|tid|basket|receipt|bill|ticket|cart|sale|purchase|checkout|bon"
    "|bestell|bestellung|auftrag|rechnung|beleg|commande|facture|pedido|factura"
)
VISIT = _key("session|visit|trip|encounter|admission|playlist|recipe")
PERSON = _key(
    "customer|cust|user|member|client|patient|account|shopper|visitor|household|student|buyer|person"
    "|respondent|kunde|kunden|cliente"
)
CONTACT = re.compile(r"((customer|buyer|user|billing)_)?e_?mail(_address)?")
CODE = re.compile(rf"(\w+_)?({_CODE})|({_CODE})_\w+")
ANY_KEY = re.compile(rf"{_CODE}|name|index|row|row_number|column_1|unnamed_0")
ITEM_CODE = re.compile(rf"(\w+_)?(sku|upc|ean|asin|isbn|gtin|plu|barcode|({_ITEMS})s?_?({_CODE}))")
ITEM = re.compile(rf"({_ITEMS})s?(_?(purchased|bought|list))?|(\w+_)?({_ITEMS})s?_?({_TITLE})")
TITLE = re.compile(rf"(\w+_)?({_TITLE})")
TEXT = re.compile(
    r"(\w+_)?(text|body|message|comment|review|feedback|complaint|narrative|sentence|utterance|query|tweet)s?"
)
LIST = re.compile(rf"(\w+_)?({_ITEMS}|line|position)(s|_s|s?_?list)|basket|cart|transaction|itemset")
# An order also has lists of taxes and of tags.
MAIN_LIST = re.compile(r"((line|order|cart|basket|invoice)_?)?(items|products|lines)|basket|cart")
TOTAL = re.compile(r"(\w+_)?(total|sum|amount|price|value)(_\w+)?")
LINE_KEY = re.compile(rf"(\w+_)?(line|line_?item|order_?item|row|position|pos|seq)(_?({_CODE}))?")
_QUANTITY = "quantity|qty|units|pieces|pcs|menge|anzahl|quantit[ea]|cantidad|quantidade"
QUANTITY = re.compile(rf"((line_?)?items?_|product_|order_)?({_QUANTITY})(_?(ordered|sold|purchased))?|count")
SOME_QUANTITY = re.compile(rf"(\w+_)?({_QUANTITY})(_\w+)?")
SIZE = re.compile(r"size|count|n|length|(n|num|number)(_of)?_items|item_s|item_count")
MEASURE = re.compile(
    r"(\w+_)?(price|amount|total|sum|cost|value|revenue|discount|tax|rating|score|weight|age"
    r"|year|month|week|weekday|day|hour|dow)(_\w+)?"
)
NO_REVENUE = re.compile(r".*(cost|discount|tax|vat|fee|freight|shipping|profit|margin|weight|rating|score).*")
TIME = re.compile(r".*(date|time|day|datum|_at|_on|when|created|ordered|fecha).*|ts|dt")
CATEGORY = re.compile(r".*([ck]ategor|department|class|group|family|aisle|genre|type|section).*")
# These say where, how or by whom a basket was sold, or who made an item.
OTHER_PARTY = re.compile(
    r".*(store|shop|branch|till|terminal|table|staff|employee|cashier|seller|supplier|vendor|brand|manufactur"
    r"|city|town|country|region|state|zip|postal|location|address|payment|coupon|campaign|status).*"
)
OTHER_TIME = re.compile(
    r".*(birth|dob|ship|deliver|cancel|refund|return|updat|modif|due|expir|fulfil|clos).*"
)
UNIT_PRICE = re.compile(
    r"(unit|item|line_?item|product)_?price|price_(per_unit|each)|einzelpreis|prix_unitaire"
)
PRICE = re.compile(r"(sales?_|selling_)?price|preis|prix|precio")
LINE_TOTAL = re.compile(
    r"((line|item|row|net|sales?|total)_?)?(total|amount|value|revenue|sales)|(total|line|extended)_?price"
    r"|sub_?total|umsatz|betrag|montant|importe"
)
_OF_SALE = (
    "((order|line|line_?item|item|sale|transaction|txn|invoice|receipt|ticket|bill|payment|financial)_?)?"
)
STATUS = re.compile(rf"{_OF_SALE}status|(order|line|sale|transaction|invoice)_?state")
# These tell whether a row is a sale only if their values say so.
SORT = re.compile(rf"{_OF_SALE}(state|type|estado|statut)")
_MARK = "(is_?|date_)?({})(_?(at|on|date|time|flag|utc))?"
DELETED = re.compile(_MARK.format("deleted|soft_deleted|discarded|fivetran_deleted|sdc_deleted"))
VOIDED = re.compile(_OF_SALE + _MARK.format("void|voided|cancell?ed"))
NOT_FOR_SALE = re.compile(
    r"(\w+_)?(page|tag|skill|symptom|movie|film|track|song|artist|course|event|word)s?(_\w+)?"
)
KEYS = (ORDER, VISIT, PERSON, ANY_KEY)


@lru_cache(maxsize=10_000)
def _words(heading: str) -> str:
    # Some data sets put a type after the name, as in `user_id:token`.
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", heading))
    return inflection.underscore(re.sub(r"[\W_]+", "_", plain).strip("_")).removesuffix("_token")


def singular(table: str) -> str:
    """What a row is of a table such as `shop_categories`."""
    return inflection.singularize(_words(table).rpartition("_")[2])


def says(heading: str, *patterns: re.Pattern[str]) -> bool:
    """
    >>> says("InvoiceNo", ORDER), says("order_date", ORDER), says("Lineitem name", ITEM)
    (True, False, True)
    """
    return any(pattern.fullmatch(_words(heading)) for pattern in patterns)
