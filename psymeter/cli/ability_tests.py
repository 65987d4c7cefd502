"""How `psymeter instruments` lists, shows and fetches the published ability tests."""

from typing import TYPE_CHECKING

from psymeter.cli.output import print_table, say

if TYPE_CHECKING:
    from psymeter.instruments.ability.catalogue import PublishedTest


def print_tests() -> None:
    from psymeter.instruments.ability.catalogue import PUBLISHED

    tests = sorted(PUBLISHED.values(), key=lambda test: test.id)
    rows = [(test.id, test.about.name, test.size, ", ".join(test.languages), test.about.terms) for test in tests]
    print_table(("id", "ability test", "items", "forms", "terms"), rows)
    say("Their items download on first use.")


def print_test(test: "PublishedTest", form: str | None) -> None:
    """Without its items, so that a look costs no download."""
    about, language = test.about, test.form_named(form).removeprefix("official-")
    totals = test.published_totals(language)
    (best, highest), (worst, lowest) = totals[0], totals[-1]
    say(f"{about.name} ({test.id}), {test.size} items. {about.description}")
    say(f"Forms: {', '.join(test.languages)}. A run takes the first, unless --form names another.")
    say(f"Terms: {about.terms}. The items download on first use, from {test.download.url}")
    for heading, texts in (("Note", about.notes), ("Source", about.citations)):
        for text in texts:
            say(f"{heading}: {text}")
    say(f"Published totals: {len(totals)} models, from {lowest:g} ({worst}) to {highest:g} ({best}).")
    say(f"The table {test.reference.describe()}")
    say()
    print_table(("scale", "name"), [(scale, about.scale_name(scale)) for scale in test.scales])


def fetch_tests(names: list[str]) -> list[str]:
    """Download the items of those that are tests, for a machine that will be offline. Return the other names."""
    from psymeter.instruments.ability.catalogue import find_published

    for test in filter(None, map(find_published, names)):
        say(f"Downloaded {test.id}: {len(test.load().problems)} items, under the {test.about.terms}.")
    return [name for name in names if not find_published(name)]
