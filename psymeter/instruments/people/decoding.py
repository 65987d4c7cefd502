"""Turning the cells of an answer sheet into the options chosen, without ever guessing which number is which option."""

import logging
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from psymeter.core.errors import InputError
from psymeter.files.tables import FileTable
from psymeter.instruments.people.cells import CellReader, SheetCell, own_numbers
from psymeter.instruments.people.coding import Coding, Numbers
from psymeter.instruments.people.labels import check_direction, recoded, recodings, runs_backwards, unknown_words
from psymeter.instruments.people.reversal import reversed_items
from psymeter.instruments.schema import Instrument
from psymeter.instruments.scoring import MISSING

log = logging.getLogger(__name__)


class Decoder:
    """Reads the item columns of one table."""

    def __init__(self, key: Instrument, table: FileTable, columns: dict[int, int], reader: CellReader) -> None:
        self._key, self._table, self._columns, self._reader = key, table, columns, reader
        by_position = list(zip(*table.rows, strict=True))
        self._texts = {item: by_position[position] for item, position in columns.items()}
        self._cells = {item: {t: reader.read(t, item) for t in set(texts)} for item, texts in self._texts.items()}

    @property
    def has_numbers(self) -> bool:
        return bool(self._bare_numbers(*self._cells))

    def chosen(self, coding: Coding, *, already_reversed: bool) -> np.ndarray:
        """Respondents by items: the option chosen, from 0, or `MISSING`."""
        self._refuse_unknown_words()
        relabelled = set() if coding.is_points else self._undo_recodings()
        turned = reversed_items(self._key) if already_reversed and not coding.is_points else []
        if turned and not self.has_numbers:
            raise InputError("The answers are option words, which cannot have been reversed. Drop --already-reversed.")
        turned = [item for item in turned if item not in relabelled]
        numbers = self._numbers_by_item(coding, turned)
        self._refuse_off_scale(numbers)
        self._check_letters()
        self._warn_of_merged_words()
        chosen = np.full((len(self._table.rows), self._key.size), MISSING, dtype=np.int8)
        for item, cells in self._cells.items():
            codes = numbers[item][::-1] if item in turned else numbers[item]
            options = {text: _option(cell, codes) for text, cell in cells.items()}
            chosen[:, item] = np.fromiter(map(options.__getitem__, self._texts[item]), dtype=np.int8)
        return chosen

    def _bare_numbers(self, *items: int) -> set[float]:
        """By default, those of the items that take the instrument's own options, and so its coding."""
        items = items or tuple(item for item in self._cells if self._is_usual(item))
        cells = (cell for item in items for cell in self._cells[item].values())
        return {cell.number for cell in cells if cell.number is not None and cell.option is None}

    def _is_usual(self, item: int) -> bool:
        return len(self._key.options_of(item)) == len(self._key.options) and not own_numbers(self._key, item)

    def _numbers_by_item(self, coding: Coding, turned: list[int]) -> dict[int, Numbers]:
        if coding.is_points:
            if self._key.has_forced_choice:
                raise InputError("A forced choice has no points of its own. Drop --coding points.")
            log.info("The numbers are taken as each item's points, already keyed.")
            return {item: self._key.points_of(item) for item in self._cells}
        usual = self._usual_numbers(coding, turned)
        shared = next((usual[item] for item in self._cells if self._is_usual(item)), ()) or coding.numbers
        others = [item for item in self._cells if not self._is_usual(item)]
        return usual | {item: self._other_numbers(item, coding, shared) for item in others}

    def _other_numbers(self, item: int, coding: Coding, shared: Numbers) -> Numbers:
        """An item with more or fewer options is numbered by its own labels, or counts up as the others do."""
        size = len(self._key.options_of(item))
        if len(coding.numbers) == size:
            return coding.numbers
        if numbers := own_numbers(self._key, item) or self._through(self._anchors(item), size):
            return numbers
        if self._bare_numbers(item) and any(b - a != 1 for a, b in pairwise(shared)):
            raise InputError(
                f"{self._table.path}: item {item + 1} has {size} options, and the coding {self._describe(shared)} does "
                "not tell how they are numbered. Give that item's answers as words."
            )
        return tuple((shared[0] if shared else 1) + option for option in range(size))

    def _usual_numbers(self, coding: Coding, turned: list[int]) -> dict[int, Numbers]:
        if not self._bare_numbers():
            return dict.fromkeys(self._cells, ())
        size, usual = len(self._key.options), list(filter(self._is_usual, self._cells))
        # Labels are often left as they were when an item is recoded, so those of recoded items prove nothing.
        anchors = {item: self._anchors(item) for item in self._cells if item not in turned and self._is_usual(item)}
        own = {item: numbers for item, pairs in anchors.items() if (numbers := self._through(pairs, size))}
        shared = self._through(set().union(*anchors.values()), size)
        if coding.numbers:
            self._check_against_labels(coding.numbers, anchors)
            own, shared = {}, coding.numbers
        elif own and not shared and all(item in own or not self._bare_numbers(item) for item in usual):
            log.info("Each item's numbers are read by its own labels in the file.")
            return {item: own.get(item, ()) for item in self._cells}
        source = "as --coding says" if coding.numbers else "as the file's own labels say" if shared else "as published"
        if not shared:
            shared = self._published()
            self._check_against_labels(shared, anchors)
            forward = sorted(self._forward_items(), reverse=True)
            labels = {number: words for item in forward for number, words in self._unknown_labels(item).items()}
            check_direction(self._key, labels, shared, self._table.path)
        kind = "answers whose reversed items are already recoded" if turned else "raw answers"
        log.info(f"Numbers are scored as {kind}, with the coding {self._describe(shared)} ({source}).")
        return dict.fromkeys(self._cells, shared)

    def _forward_items(self) -> set[int]:
        return set(self._cells) - set(reversed_items(self._key))

    def _unknown_labels(self, item: int) -> dict[float, str]:
        stored = self._table.value_labels.get(self._columns[item], {})
        pairs = [(self._reader.read(code).number, text) for code, text in stored.items()]
        if any(cell.option is not None and not cell.label for cell in (self._reader.read(t, item) for _, t in pairs)):
            return {}
        pairs += [(cell.number, cell.label) for cell in self._cells[item].values()]
        return {number: words for number, words in pairs if number is not None and words}

    def _undo_recodings(self) -> set[int]:
        """Give the same label the same number in every column, and return the items that this changed."""
        found = recodings({item: self._unknown_labels(item) for item in self._cells}, self._forward_items())
        for item, usual in found.items():
            for text, cell in self._cells[item].items():
                if cell.number is not None:
                    self._cells[item][text] = replace(cell, number=recoded(cell.number, usual))
        if found:
            numbers = ", ".join(str(item + 1) for item in found)
            log.info(f"The labels show that these items were recoded, so they are read by their labels: {numbers}.")
        return set(found)

    def _check_letters(self) -> None:
        """As in "E - very like me", where the letter names the option."""
        cells = (cell for own in self._cells.values() for cell in own.values())
        labels = {cell.option + 1.0: cell.label for cell in cells if cell.label and cell.option is not None}
        if runs_backwards(self._key, labels, tuple(range(1, len(self._key.options) + 1))):
            raise InputError(
                f"{self._table.path}: the words beside the letters seem to run against the options of the "
                f"{self._key.label} ({', '.join(self._key.options)}). List the sheet's own cells in that order with "
                "--coding 'FIRST,SECOND,...'."
            )

    def _anchors(self, item: int) -> set[tuple[float, int]]:
        """The numbers whose option the file itself gives, in SPSS value labels or cells such as "4 - Agree"."""
        labels = self._table.value_labels.get(self._columns[item], {})
        named = {code: self._reader.read(text, item) for code, text in labels.items()}
        pairs = [(self._reader.read(code).number, cell.option) for code, cell in named.items()]
        pairs += [(cell.number, cell.option) for cell in self._cells[item].values()]
        return {(number, option) for number, option in pairs if number is not None and option is not None}

    def _through(self, anchors: set[tuple[float, int]], size: int) -> Numbers:
        """The one coding of `size` options that agrees with every anchor, if they settle one."""
        if len(anchors) == len(dict(anchors)) == len({option for _, option in anchors}) == size:
            return tuple(number for number, _ in sorted(anchors, key=lambda pair: pair[1]))
        for step in (1, -1) if len(anchors) > 1 else ():
            starts = {number - step * option for number, option in anchors}
            if len(starts) == 1:
                return tuple(min(starts) + step * option for option in range(size))
        return ()

    def _check_against_labels(self, numbers: Numbers, anchors: dict[int, set[tuple[float, int]]]) -> None:
        for item, pairs in anchors.items():
            for number, option in sorted(pairs):
                if numbers[option] != number:
                    raise InputError(
                        f"{self._table.path}, column '{self._table.header[self._columns[item]]}' labels {number:g} as "
                        f"'{self._key.options_of(item)[option]}', which does not fit the coding "
                        f"{self._describe(numbers)}. Correct the labels or --coding."
                    )

    def _published(self) -> Numbers:
        key, held = self._key, self._bare_numbers()
        size = len(key.options)
        items = (key.items[item] for item in range(key.size) if self._is_usual(item))
        is_plain = all(a < b for a, b in pairwise(key.points))
        is_plain = is_plain and not any(item.points and not item.option_scales for item in items)
        published = key.coding or (key.points if is_plain else ())
        usual = [tuple(range(first, first + size)) for first in (1, 0)]
        others = [numbers for numbers in usual if numbers != published and held <= set(numbers)]
        if published and (held <= set(published) or not others):
            if others:
                log.warning(f"These numbers would also fit another coding. If it is theirs, add {_flag(others[0])}.")
            elif len(self._table.rows) >= 30 and (unused := {published[0], published[-1]} - held):
                log.warning(f"Nobody answered {max(unused):g}. Check that the sheet's scale had {size} options.")
            return published
        fitting = (others or usual)[0]
        if published:
            why = f"the published coding of the {key.label} is {self._describe(published)}"
            where = self._first_cell(
                {item: self._off_scale(item, published) for item in filter(self._is_usual, self._cells)}
            )[0]
        else:
            why, where = f"no coding is published for the {key.label}", str(self._table.path)
        raise InputError(
            f"{where}: the sheet's numbers run from {min(held):g} to {max(held):g}, and {why}. Say which is which: "
            f"{_flag(fitting)} means {self._describe(fitting)}, and {_flag(fitting[::-1])} means the opposite. "
            "Add --missing CODE for a number that means no answer. For items already scored, use --coding points."
        )

    def _off_scale(self, item: int, numbers: Numbers) -> set[str]:
        wrong = self._bare_numbers(item) - set(numbers)
        return {text for text, cell in self._cells[item].items() if cell.option is None and cell.number in wrong}

    def _refuse_off_scale(self, numbers: dict[int, Numbers]) -> None:
        faulty = {item: self._off_scale(item, numbers[item]) for item in self._cells}
        if any(faulty.values()):
            where, item, text = self._first_cell(faulty)
            span = self._key.range_of(item)
            scale = (
                " to ".join(span.ends) if span else ", ".join(f"{number:g}" for number in sorted(set(numbers[item])))
            )
            raise InputError(
                f"{where}: {text} is off the scale ({scale}). Correct it, or delete the row if it is no respondent's. "
                f"If it means no answer, add --missing={text}. If the sheet has another coding, give it with --coding."
            )

    def _refuse_unknown_words(self) -> None:
        faulty = {item: unknown_words(cells) for item, cells in self._cells.items()}
        if any(faulty.values()):
            where, item, text = self._first_cell(faulty)
            raise InputError(
                f"{where}: '{text[:80]}' is no option of the {self._key.label} "
                f"({', '.join(self._key.options_of(item))}). Correct it, name it with --missing if it means no answer, "
                "or list the sheet's own words in that order with --coding 'FIRST,SECOND,...'."
            )

    def _warn_of_merged_words(self) -> None:
        words: dict[int, set[str]] = {}
        for item, cells in self._cells.items():
            for text, cell in cells.items():
                if cell.option is not None and not cell.label and not self._key.items[item].options:
                    words.setdefault(cell.option, set()).add(re.sub(r"[\W\d_]+", " ", text.casefold()).strip())
        for option, labels in sorted(words.items()):
            if len(labels) > 1:
                log.warning(f"'{'; '.join(sorted(labels))}' are all scored as '{self._key.options[option]}'.")

    def _first_cell(self, faulty: dict[int, set[str]]) -> tuple[str, int, str]:
        """The address, item and text of the topmost of these cells."""
        row, item = min(
            (next(row for row, text in enumerate(self._texts[item]) if text in texts), item)
            for item, texts in faulty.items()
            if texts
        )
        return self._table.place(row, self._columns[item]), item, self._texts[item][row]

    def _describe(self, numbers: Numbers) -> str:
        return f"{numbers[0]:g} = {self._key.options[0]} to {numbers[-1]:g} = {self._key.options[-1]}"


def _option(cell: SheetCell, numbers: Numbers) -> int:
    if cell.option is not None:
        return cell.option
    return MISSING if cell.number is None else numbers.index(cell.number)


def _flag(numbers: Numbers) -> str:
    return f"--coding {numbers[0]:g}-{numbers[-1]:g}"
