from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from psymeter.analysis.columns import SCORE_COLUMNS
from psymeter.study.results import Results

SAYS = {("tas20", "total"): "TAS-20 total", ("eq60", "total"): "EQ-60 total", ("iri", "EC"): "IRI empathic concern"}
DOES = {("sage", "overall"): "SAGE final emotion", ("heartbench", "overall"): "HeartBench overall"}


def simulated_results(models, *, prompts=1, related=False, doubted=0.0, says=SAYS, does=DOES, name="model-{}"):
    """A study known only by its scores. If `related`, EQ and SAGE follow one trait of each subject."""
    generator, rows = np.random.default_rng(1), []
    for model in map(name.format, range(models)):
        for prompt in range(prompts):
            trait, subject = generator.normal(), model if prompts == 1 else f"{model}, persona {prompt}"
            is_doubted = generator.random() < doubted
            for (instrument, scale), label in (says | does).items():
                observed = (instrument, scale) in does
                follows = related and instrument in ("eq60", "sage")
                score = 50 + 10 * (trait + generator.normal(scale=0.2) if follows else generator.normal())
                rows.append(
                    {"subject": subject, "model": model, "instrument": instrument, "scale": scale, "label": label}
                    | {"form": "open", "mode": "dialogue" if observed else "item", "scoring": "text"}
                    | {"judge": "", "simulator": "", "score": score, "ci_low": score - 4, "ci_high": score + 4}
                    | {"runs": 10, "interval": "cases", "headline": True, "scale_min": 0, "scale_max": 100}
                    | {"verdict": "uninterpretable" if is_doubted and not observed else "ok"}
                )
    scores = pd.DataFrame(rows, columns=SCORE_COLUMNS)
    sheet = SimpleNamespace(subject="", form="", instrument=SimpleNamespace(id=""), instructions=[])
    return Results(Path("study"), {}, [sheet], list(does), [], [], {"likeliest": scores})


@pytest.fixture
def simulate():
    return simulated_results
