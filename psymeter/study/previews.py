"""Each task's headline scores as it finishes, for a user who would otherwise wait long to see anything."""

import logging
import time
from collections.abc import Sequence

from psymeter.administer.work import Workload
from psymeter.store.reader import StudyReader

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 20  # a quicker run shows its scores soon enough
# Each preview scores the whole study, and is read by a person.
MOST_WORKLOADS = 60
MOST_REPLIES = 20_000


class Previews:
    def __init__(self, study: StudyReader, workloads: Sequence[Workload]) -> None:
        self._study = study
        self._unfinished = {id(workload) for workload in workloads} if len(workloads) <= MOST_WORKLOADS else set()
        self._unshown: list[Workload] = []
        self._began = time.monotonic()

    def finish(self, workload: Workload) -> None:
        if id(workload) in self._unfinished:
            self._unfinished.remove(id(workload))
            self._unshown.append(workload)
            if self._unfinished and time.monotonic() - self._began >= PATIENCE_SECONDS:
                self._show()

    def _show(self) -> None:
        from psymeter.study.results import load_study

        if sum(usage.calls for usage in self._study.usage()) > MOST_REPLIES:
            self._unfinished.clear()
            return
        results = load_study(self._study.folder)
        finished, self._unshown = {(workload.subject.id, workload.title) for workload in self._unshown}, []
        for score in results.score_records():
            if score.headline and (results.subjects[score.subject].id, score.key.instrument) in finished:
                found = score.estimate
                spread = f" ({found.low:.1f} to {found.high:.1f})" if found.has_interval else ""
                value = f"{found.value:.1f}{spread}" if score.runs else "no score"
                logger.info("%s, %s: %s, %s so far.", score.subject, score.label, value, score.verdict)
