"""Pricing what a model was asked before its price was known."""

from psymeter.models.terms import Price
from psymeter.store.writer import StudyWriter

# Where a server counted no tokens, about four bytes make one.
_INPUT_TOKENS = """coalesce(input_tokens, (
    SELECT total(length(CAST(content AS BLOB))) / 4
    FROM json_each('["' || replace(r.messages, ' ', '","') || '"]') AS sent JOIN messages m ON m.id = sent.value))"""
_OUTPUT_TOKENS = "coalesce(output_tokens, length(CAST(text || reasoning AS BLOB)) / 4)"


def price_earlier_calls(study: StudyWriter, model: str, price: Price) -> None:
    """Calls that have a cost keep it."""
    tokens = {
        "replies": (_INPUT_TOKENS, _OUTPUT_TOKENS),
        "former_replies": (_INPUT_TOKENS, _OUTPUT_TOKENS),
        "charges": ("input_tokens", "output_tokens"),
    }
    with study.transaction() as db:
        for table, (asked, written) in tokens.items():
            query = f"UPDATE {table} AS r SET cost = {asked} * ? + {written} * ? WHERE model = ? AND cost IS NULL"
            db.execute(query, (*price, model))
