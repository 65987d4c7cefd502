"""A plan to try judges on conversations that people have labelled in public."""

import logging
from pathlib import Path
from typing import Any

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.core.hashing import shuffled
from psymeter.core.text import plain_id
from psymeter.dialogue.catalogue import BENCHMARKS
from psymeter.dialogue.labels.public import PUBLIC_SETS, PublicSet
from psymeter.dialogue.logs.formats import Entry
from psymeter.dialogue.logs.spool import Spool
from psymeter.dialogue.settings import BUILTIN, OFFICIAL
from psymeter.study.logs import Judges, checked_limit, plan_spool
from psymeter.study.plan import StudyPlan

log = logging.getLogger(__name__)


def plan_public_set(
    name: str, judges: Judges, *, out: str | Path, limit: int | None = None, official: bool = False, **settings: Any
) -> StudyPlan:
    """A plan for `run_study` that downloads a labelled set and puts it to the judges. Then call `calibrate(out)`.

    `limit` draws a seeded sample of its conversations. `settings` are those of `plan_logs`.
    """
    public = _find(name)
    if not judges:
        raise InputError("No judge is named. Give --judge MODEL.")
    log.info("%s It comes under these terms: %s.", public.credit, public.terms)
    rated = public.load()
    if limit is not None:
        rated = shuffled(rated, ["logs", settings.get("seed") or 0])[: checked_limit(limit)]
    spool = Spool((Entry(each.id, each.messages, each.id, each.subject) for each in rated), public.name)
    table = {"source": public.name, "labels": {each.id: each.labels for each in rated}}
    table["cases"] = OFFICIAL if official else BUILTIN
    return plan_spool(spool, BENCHMARKS[public.benchmark], judges, out, settings, **table)


def _find(name: str) -> PublicSet:
    for known, found in PUBLIC_SETS.items():
        if plain_id(known) == plain_id(name):
            return found
    names = " or ".join(sorted(PUBLIC_SETS))
    raise InputError(f"There is no set named '{name}'.{files.suggest(name, PUBLIC_SETS)} Name {names}.")
