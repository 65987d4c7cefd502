"""What a study has spent in all its commands, and so what its cap has left."""

import logging
from collections.abc import Sequence

from psymeter.administer.work import Workload
from psymeter.core.errors import InputError
from psymeter.core.text import count
from psymeter.models.limits import Budget
from psymeter.models.spec import ModelSpec
from psymeter.store.pricing import price_earlier_calls
from psymeter.store.writer import StudyWriter
from psymeter.study.cost import model_costs
from psymeter.study.plan import StudyPlan

logger = logging.getLogger(__name__)

_HOW_TO_PRICE = (
    "Give --price IN OUT, or price = [IN, OUT] for that model in a study file, in dollars for a million tokens."
)


def models_of(plan: StudyPlan) -> list[ModelSpec]:
    """Every subject, simulator and judge."""
    roles = (spec for dialogue in plan.dialogues for spec in (dialogue.simulator, *dialogue.judges) if spec)
    return [*plan.subjects, *plan.judges, *roles]


def apply_prices(study: StudyWriter, plan: StudyPlan) -> None:
    """A price that the user gives now also holds for that model's earlier calls that had none."""
    priced = {spec.model: spec for spec in models_of(plan) if spec.price}
    for spent in study.spending() if priced else ():
        spec = priced.get(spent.model)
        if spec and spent.unpriced_calls and (price := spec.backend.terms(spec).price):
            price_earlier_calls(study, spec.model, price)


def open_budget(study: StudyWriter, cap: float | None, workloads: Sequence[Workload]) -> Budget:
    if cap is None:
        return Budget(None)
    if unpriced := [each.model for each in model_costs(workloads) if each.cost is None]:
        raise InputError(
            f"--max-cost cannot be kept, because the price of {', '.join(unpriced)} is unknown. {_HOW_TO_PRICE}"
        )
    spending = study.spending()
    for spent in spending:
        if spent.unpriced_calls:
            calls = count(spent.unpriced_calls, "earlier call")
            logger.warning(
                "--max-cost leaves out %s to %s, whose price is unknown. %s", calls, spent.model, _HOW_TO_PRICE
            )
    return Budget(cap, sum(spent.cost for spent in spending))
