"""Asking the controls before any subject, so that a poor judge is known before the study is paid for."""

import logging
from collections.abc import Callable, Sequence

from psymeter.administer.work import Workload
from psymeter.core.text import count
from psymeter.models.interface import ModelStopped
from psymeter.study.runner import WorkDone

logger = logging.getLogger(__name__)


def after_controls(
    workloads: Sequence[Workload], carry_out: Callable[[Sequence[Workload]], list[WorkDone]]
) -> list[WorkDone]:
    """Whatever the controls show, the rest goes on. Only work that needs a misnamed scorer is left."""
    controls = [workload for workload in workloads if workload.is_control]
    tallies, rest = carry_out(controls), [workload for workload in workloads if not workload.is_control]
    for tally in (tally for tally in tallies if tally.left and not _is_refused(tally)):
        left, cause = count(tally.left, "control"), next(iter(tally.failures))
        logger.warning("%s: %s got no answer, and will be asked next time. %s", tally.workload.title, left, cause)
    busy, stopped = (
        {each.title for each in workloads if each.jobs},
        {id(each.workload) for each in tallies if each.stopped},
    )
    for workload in controls:
        if workload.appraise and workload.title in busy and id(workload) not in stopped:
            workload.appraise()
    going = []
    for workload in rest:
        if refused := next((tally for tally in tallies if _is_refused(tally) and _needs(workload, tally)), None):
            tallies.append(WorkDone(workload, failures=refused.failures, stopped=True))
        else:
            going.append(workload)
    return tallies + carry_out(going)


def left_undone(tallies: Sequence[WorkDone]) -> list[WorkDone]:
    """Controls that got no answer leave a study whole. They count only where they were all that there was to do."""
    own = [tally for tally in tallies if not tally.workload.is_control] or tallies
    return [tally for tally in own if tally.left]


def _is_refused(tally: WorkDone) -> bool:
    causes = tally.failures.values()
    is_silent = tally.workload.is_control and not tally.calls
    return is_silent and any(isinstance(cause, ModelStopped) and cause.wrong_input for cause in causes)


def _needs(workload: Workload, controls: WorkDone) -> bool:
    scorers, own = ({forecast.model.id for forecast in each.forecasts} for each in (controls.workload, workload))
    return workload.title == controls.workload.title and scorers <= own
