"""The values of the mining options: checked, with defaults filled in, and as exact numbers."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from pgsluice_miners.core.strings import as_text
from pgsluice_miners.errors import MiningError
from pgsluice_miners.options.declared import MINING_OPTIONS, Option
from pgsluice_miners.options.kinds import BASKET_KINDS, KINDS, Algorithm, Kind
from pgsluice_miners.options.min_count import MinCount
from pgsluice_miners.options.shape import ITEM, Shape, folded


@lru_cache(maxsize=64)
def _shared(*terms: str) -> tuple[str, ...]:
    """One tuple for all the items that have these terms."""
    return terms


@lru_cache(maxsize=4096)
def _peak(text: str) -> Decimal:
    """Thousands of items share a few peaks. What is no number becomes NaN, which `Scale` refuses."""
    return Decimal(text, Context(traps=[]))


@dataclass(frozen=True, slots=True)
class Scale:
    """The terms of a quantity. Each is a triangle that is 1 at its peak and 0 at its neighbours'."""

    terms: tuple[str, ...]
    peaks: tuple[Decimal, ...]

    def __post_init__(self) -> None:
        if not self.terms or len(self.terms) != len(self.peaks):
            raise MiningError("terms and peaks must have the same length, of 1 or more")
        if len(set(self.terms)) != len(self.terms):
            raise MiningError("terms must all differ")
        if not all(peak.is_finite() for peak in self.peaks) or any(a >= b for a, b in pairwise(self.peaks)):
            raise MiningError("peaks must be finite, and rise")

    @classmethod
    def of(cls, terms: Iterable[str], peaks: Iterable[object]) -> "Scale":
        return cls(_shared(*terms), tuple(_peak(str(peak)) for peak in peaks))

    def as_json(self) -> list[list[str]]:
        """The two arguments of `of`."""
        return [list(self.terms), list(map(str, self.peaks))]


class MinerOptions(NamedTuple):
    """The options that a miner is made with. Changing one means reading the baskets again."""

    kind: Kind
    exclude_items: frozenset[str]
    max_basket_size: int | None
    scale: Scale | None  # None: fitted to each item
    term_count: int
    strongest_only: bool
    alpha_cut: Decimal | None
    fold_items: bool
    shape: Shape
    algorithm: Algorithm

    def key_of(self, name: str) -> str:
        """What is equal for all spellings of a member."""
        return folded(name) if self.fold_items and self.shape.role_of(name) == ITEM else name

    @property
    def keeps_item_paths(self) -> bool:
        shape = self.shape
        return shape.has_items and (
            self.fold_items or shape.has_labels or shape.has_availability or bool(shape.categories)
        )

    @classmethod
    def of(
        cls,
        kind: str,
        shape: Shape = Shape(),  # noqa: B008
        /,
        algorithm: str | None = None,
        **options: Any,
    ) -> "MinerOptions":
        if algorithm not in (None, *Algorithm):
            raise MiningError(f"algorithm must be one of {', '.join(Algorithm)}, not {algorithm!r}")
        values = _checked(kind, options, BASKET_KINDS)
        values["algorithm"] = Algorithm(algorithm or Algorithm.ECLAT)
        terms, peaks = values["terms"], values["peaks"]
        scale = None if terms is None and peaks is None else Scale.of(terms or (), peaks or ())
        values["kind"], values["scale"], values["shape"] = KINDS[kind], scale, shape
        values["exclude_items"] = frozenset(map(as_text, values["exclude_items"] or ()))
        values["alpha_cut"] = values["alpha_cut"] and Decimal(str(options["alpha_cut"]))
        return cls(*map(values.__getitem__, cls._fields))


class Thresholds(NamedTuple):
    """The options that choose among patterns and rules. They may change from one mining to the next."""

    min_support: Fraction | None  # None: automatic
    min_count: Fraction
    min_confidence: Fraction
    max_length: int
    max_consequent: int
    max_results: int
    targets: tuple[str, ...] | None = None
    given: frozenset[str] = frozenset()  # the options that don't just have their defaults
    least_count: Fraction = Fraction(0)  # self-tuning chooses no lower `min_count`

    def minimum(self, unit: int = 1) -> MinCount:
        return MinCount.at(self.min_support or Fraction(0), self.min_count, unit)

    @classmethod
    def of(cls, kind: str, /, **options: Any) -> "Thresholds":
        values = _checked(kind, options, tuple(KINDS))
        values["targets"] = tuple(sorted(map(as_text, values["targets"] or ()))) or None
        values["given"] = frozenset(name for name, value in options.items() if value is not None)
        return cls(**{name: values[name] for name in cls._fields if name in values})


def _checked(kind: str, given: Mapping[str, Any], kinds: tuple[str, ...]) -> dict[str, Any]:
    """A value for every mining option. A float stands for the decimal that it prints as."""
    if kind not in kinds:
        raise MiningError(f"kind must be one of {', '.join(kinds)}")
    if unknown := sorted(given.keys() - MINING_OPTIONS.keys()):
        raise MiningError(f"there is no option {unknown[0]}; there are {', '.join(MINING_OPTIONS)}")
    return {name: _value(option, kind, given.get(name)) for name, option in MINING_OPTIONS.items()}


def _value(option: Option, kind: str, value: Any) -> Any:
    if value is None and (value := option.default_for(kind)) is None:
        return None
    if option.type.endswith("[]"):
        if isinstance(value, str):
            raise MiningError(f"{option.name} must be a list, not a string")
        value = tuple(value)
    if kind not in option.kinds and value:
        raise MiningError(f"{option.name} is not an option of kind {kind}")
    if (allowed := option.range_for(kind)) is None:
        return value
    whole = option.type != "numeric"
    with suppress(ValueError, ZeroDivisionError):
        if allowed.allows(number := Fraction(str(value))) and (number.denominator == 1 or not whole):
            return int(number) if whole else number
    raise MiningError(f"{option.name} must be {'a whole number, ' * whole}{option.wanted(kind)}, not {value}")
