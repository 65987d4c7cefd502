"""Taking subjects out of a study for good."""

from collections.abc import Collection, Mapping

from psymeter.models.billing import REMOVED
from psymeter.models.spec import Subject
from psymeter.store.reader import StudyReader
from psymeter.store.writer import StudyWriter, new_id

_TABLES_BY_SUBJECT = ("replies", "former_replies", "set_asides", "labels", "draws", "assignments")


def carry_labels(source: StudyReader, target: StudyWriter, held: Mapping[str, Subject]) -> None:
    """The labels that a removal fixed follow their subjects into a merge, where those `held` before it allow."""
    ids = {subject.id for subject in held.values()}
    for subject_id, label in source.fixed_labels().items():
        if subject_id not in ids and label not in held:
            target.transaction().execute("UPDATE subjects SET label = ? WHERE id = ?", (label, subject_id))


def delete_subjects(study: StudyWriter, subject_ids: Collection[str]) -> None:
    """Their requests, replies and verdicts go. What those cost stays, and the others keep their labels."""
    others = [(label, subject.id) for label, subject in study.subjects().items() if subject.id not in subject_ids]
    with study.transaction() as db:
        db.execute("PRAGMA secure_delete = ON")  # the text should not linger in a file that is then shared
        db.executemany("UPDATE subjects SET label = ? WHERE id = ?", others)
        for subject_id in subject_ids:
            billed = db.execute(
                """SELECT model, count(*), total(input_tokens), total(output_tokens), sum(cost), max(created) FROM (
                       SELECT model, input_tokens, output_tokens, cost, created FROM replies WHERE subject = :id
                       UNION ALL
                       SELECT model, input_tokens, output_tokens, cost, created FROM former_replies WHERE subject = :id
                   ) GROUP BY model, cost IS NULL""",
                {"id": subject_id},
            )
            charges = [(new_id(), model, REMOVED, *amounts) for model, *amounts in billed]
            db.executemany("INSERT INTO charges VALUES (?, ?, ?, ?, ?, ?, ?, ?)", charges)
            for table in _TABLES_BY_SUBJECT:
                db.execute(f"DELETE FROM {table} WHERE subject = ?", (subject_id,))
            db.execute("DELETE FROM subjects WHERE id = ?", (subject_id,))
        requests = db.execute("SELECT messages FROM replies UNION ALL SELECT messages FROM former_replies")
        used = {message for (messages,) in requests for message in messages.split()}
        unused = [row for row in db.execute("SELECT id FROM messages") if row[0] not in used]
        db.executemany("DELETE FROM messages WHERE id = ?", unused)
