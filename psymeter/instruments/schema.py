"""What an instrument file holds: a key, one wording of it, and its norms."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from psymeter.files import Record

MAX_ITEMS = 2000
MAX_OPTIONS = 26

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]
# Ids and form names become file names in the data folder.
Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w .+-]{0,63}$")]


class Item(Record):
    text: Text | None = None  # None where the wording may not ship
    scales: tuple[Text, ...] = ()  # none: a filler
    reverse: bool = False
    options: tuple[Text, ...] | None = None  # in place of the instrument's
    points: tuple[float, ...] | None = None  # in place of the instrument's
    opposite_of: int | None = None  # the number of an item that nobody can hold together with this one


class Band(Record):
    """A published range of scores, both ends included."""

    low: float
    high: float
    label: Text


class Scale(Record):
    name: Text | None = None
    higher: Text | None = None  # completes "A higher score means ..."
    bands: tuple[Band, ...] = ()
    trait: Text | None = None  # scales of different instruments that name the same one should agree
    show_items: bool = False  # reports give its items singly as well


class Norm(Record):
    """The scores of one named group of people on one scale."""

    scale: Text
    sample: Text  # groups with the same `sample` belong together
    group: Text = "all"  # "women", "men", or any other
    mean: float
    sd: float | None = Field(default=None, gt=0)
    n: int | None = Field(default=None, gt=0)
    source: Text
    kind: Literal["published", "convenience", "own"] = "published"
    # The 0th to 100th percentiles, where the sample's own distribution is known.
    percentiles: tuple[float, ...] | None = Field(default=None, min_length=101, max_length=101)


class Form(Record):
    """One wording of an instrument, as installed in the user's data folder."""

    name: Name
    texts: tuple[Text, ...]
    options: tuple[Text, ...] | None = None
    instructions: tuple[Text, ...] = ()
    language: str | None = None
    note: str = ""  # where the wording came from, and whether it was checked


class Instrument(Record):
    id: Name
    name: Text
    short_name: Text | None = None
    description: str = ""
    options: tuple[Text, ...] = Field(min_length=2, max_length=MAX_OPTIONS)
    points: tuple[float, ...]
    aggregate: Literal["sum", "mean"] = "sum"
    items: tuple[Item, ...] = Field(min_length=1, max_length=MAX_ITEMS)
    scales: dict[str, Scale] = {}
    norms: tuple[Norm, ...] = ()  # the first sample of each scale gives the headline percentile

    form: Name = "own"  # the name of the wording in `items`
    form_note: str = ""
    language: str | None = None  # "en" or "zh" picks the language of the product's own instructions
    instructions: tuple[Text, ...] = ()  # in place of the product's own
    item_kind: Literal["statement", "word pair"] = "statement"
    rates: Literal["self", "other"] = "self"

    option_aliases: dict[str, int] = {}  # other words for an option on people's sheets, with its number from 1
    coding: tuple[float, ...] | None = None  # the published number of each option, where there is one

    parent: Name | None = None  # a short form takes its wording from these items of its parent
    parent_items: tuple[int, ...] = ()

    citations: tuple[Text, ...] = ()
    terms: str = ""
    obtain: str = ""  # how a user gets the published wording
    notes: tuple[Text, ...] = ()  # choices and departures that a report must state

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = len(self.options)
        _check_options(self.options, "options")
        if len(self.points) != count:
            raise ValueError(f"there are {count} options but {len(self.points)} points; give one for each option")
        for number, item in enumerate(self.items, 1):
            for key, values in (("options", item.options), ("points", item.points)):
                if values is not None and len(values) != count:
                    raise ValueError(f"item {number} has {len(values)} {key}, and the instrument has {count}")
            _check_options(item.options or (), f"the options of item {number}")
            if item.opposite_of is not None and (item.opposite_of == number or not 0 < item.opposite_of <= self.size):
                raise ValueError(f"item {number}: opposite_of must be the number of another item")
        if not self.scale_items:
            raise ValueError('no item belongs to a scale; give the scored ones scales = ["total"]')
        if len({scale.casefold() for scale in self.scale_items}) < len(self.scale_items):
            raise ValueError(f"some scales differ only in letter case: {', '.join(self.scale_items)}")
        for scale in (*self.scales, *(norm.scale for norm in self.norms)):
            if scale not in self.scale_items:
                raise ValueError(f"scale '{scale}' has no items; the scales are {', '.join(self.scale_items)}")
        return self

    @property
    def size(self) -> int:
        return len(self.items)

    @property
    def label(self) -> str:
        return self.short_name or self.name

    @property
    def is_worded(self) -> bool:
        return all(item.text for item in self.items)

    @cached_property
    def scale_items(self) -> dict[str, tuple[int, ...]]:
        """The positions (from 0) of each scale's items. Described scales come first, in the file's order."""
        used = dict.fromkeys(scale for item in self.items for scale in item.scales)
        names = [*(name for name in self.scales if name in used), *(name for name in used if name not in self.scales)]
        return {name: tuple(i for i, item in enumerate(self.items) if name in item.scales) for name in names}

    def scale_name(self, scale: str) -> str:
        return self.scales.get(scale, Scale()).name or scale

    def options_of(self, position: int) -> tuple[str, ...]:
        return self.items[position].options or self.options

    def points_of(self, position: int) -> tuple[float, ...]:
        item = self.items[position]
        points = item.points or self.points
        return points[::-1] if item.reverse else points

    def worded(self, form: Form) -> "Instrument":
        """This key in another wording."""
        items = [item.model_dump() | {"text": text} for item, text in zip(self.items, form.texts, strict=True)]
        wording: dict[str, object] = {
            "form": form.name,
            "form_note": form.note,
            "language": form.language,
            "items": items,
        }
        wording |= {"options": form.options or self.options, "instructions": form.instructions or self.instructions}
        return Instrument.model_validate(self.model_dump() | wording)


def _check_options(options: tuple[str, ...], what: str) -> None:
    if len({option.casefold() for option in options}) < len(options):
        raise ValueError(f"{what} hold the same label twice; each must differ")
