"""What was sent to the models, summed up for a report's methods."""

from dataclasses import dataclass

from psymeter.store.records import LOG_ROLE

# A role is stored with what sets its calls apart, as in "judge:SEAT:QUESTION:SAMPLE".
ROLE_KIND = "substr(role, 1, instr(role || ':', ':') - 1)"
SENT_QUERY = f"""
    SELECT task, {ROLE_KIND}, model, weights IS NOT NULL, temperature, max_tokens, coalesce(system_folded, 0), count(*),
           sum(finish_reason = 'length'), max(output_tokens) FILTER (WHERE finish_reason = 'length'), min(rowid)
    FROM replies WHERE role != '{LOG_ROLE}' GROUP BY 1, 2, 3, 4, 5, 6, 7 ORDER BY min(rowid)"""


@dataclass(frozen=True)
class Sent:
    """The calls to one model in one role and task that had the same settings. Format 1 stored no setting."""

    task: str
    role: str
    model: str
    is_weighed: bool
    temperature: float | None
    max_tokens: int | None
    system_folded: bool
    calls: int
    cut_off: int
    longest_cut_off: int | None  # in tokens
    first: int  # the row of the first of them
