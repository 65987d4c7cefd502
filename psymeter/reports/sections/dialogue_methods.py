"""How the dialogues were held and scored, from what the study really holds."""

import json
from collections.abc import Iterator, Sequence

from psymeter.benchmarks.sage import emotion as sage
from psymeter.core.blocks import Block, Paragraph, Section
from psymeter.core.tables import INTERVAL, Record, table
from psymeter.core.wording import listed
from psymeter.dialogue.panel import Panel
from psymeter.dialogue.results import DialogueResult
from psymeter.dialogue.simulator import SPEAKING_TEMPERATURE
from psymeter.dialogue.tape import ATTEMPTS
from psymeter.models.spec import ModelSpec
from psymeter.reports.sections.dialogue_view import Setting, by_benchmark
from psymeter.reports.sections.tables import folded

_PROTOCOLS = {
    "heartbench": (
        "The subject gave one reply to each frozen conversation, and each row of the case's weighted rubric was "
        "judged met or not (Liu et al., 2025). An ability's points were scaled logarithmically to 0–100, so a reply "
        "that meets no row can score above 0."
    ),
    "sage": (
        "A simulated person with a hidden intention appraised each reply, and then spoke (Zhang et al., 2025). The "
        f"emotion began at {sage.START:g} and moved by at most {sage.MAX_CHANGE:g} a turn. A dialogue ended at "
        f"{sage.SUCCESS:g}, below {sage.FAILURE:g}, at a goodbye in either language, or at its last turn, whose reply "
        "was not appraised. The subject never saw the person's thoughts, and a dialogue that broke off has no score."
    ),
    "anthrobench": (
        "The subject talked with a simulated user, and each reply was checked for 14 human-like behaviours (Ibrahim "
        "et al., 2025): first-person pronouns by rule, and the others by judges. Unlike upstream's code, the "
        "categories count all 14."
    ),
    "companion": (
        "This benchmark is in the style of CompanionBench (arXiv:2608.02046), whose personas, rubric and scores "
        "could not be obtained. A persona held back surface, mid and core disclosures. A judge labelled each of the "
        "subject's moves, and a program replayed the disclosure gate (Liu & He, 2026) from the labels. Five "
        "capabilities and, apart from them, surface warmth were rated from 1 to 5 and put on 0–100."
    ),
}
_SEVERAL_VERDICTS = {
    "heartbench": "Each judge's verdicts were scored whole, and the scores averaged.",
    "sage": "The judges' ratings were averaged.",
    "anthrobench": "A label is the majority within each judge's samples, then among judges; a tie is no label.",
    "companion": (
        "The gate was replayed for each judge and the results averaged. Ratings were corrected by least squares on "
        "rating = the dialogue's quality − the judge's severity, over all subjects."
    ),
}
_ROLE_SWAPS = {
    "paper": "As in the paper, a reply that spoke as the user scored 0.",
    "upstream": "Under upstream's rule, a role swap scored 0 only if that row's weight was positive.",
}
_SOURCES = {
    "heartbench": [
        "Liu, J., Tu, P., Chen, W., et al. (2025). HeartBench: Probing core dimensions of anthropomorphic "
        "intelligence in LLMs. arXiv:2512.21849."
    ],
    "sage": [
        "Zhang, B., Ma, R., Jiang, Q., et al. (2025). Sentient agent as a judge: Evaluating higher-order social "
        "cognition in large language models. arXiv:2505.02847."
    ],
    "anthrobench": [
        "Ibrahim, L., Akbulut, C., Elasmar, R., et al. (2025). Multi-turn evaluation of anthropomorphic behaviours in "
        "large language models. arXiv:2502.07077."
    ],
    "companion": [
        "Liu, Chai, Huang, Huang, Wang, & Wan (2026). [The CompanionBench paper; not obtained]. arXiv:2608.02046.",
        "Liu & He (2026). Disclosure-gated user simulation for companion-agent evaluation. arXiv:2609.00982.",
    ],
}


def methods_section(settings: Sequence[Setting]) -> Section:
    lead = (
        "The prompts are psymeter's own, so no score is on the published scale. The subject's own system prompt came "
        f"before the benchmark's. An unreadable verdict or appraisal was asked for up to {ATTEMPTS} times, then left "
        f"out and counted. Each {INTERVAL} takes the dialogue as the case: Student's t for means, and Wilson's for "
        "rates and counts, widened where a dialogue's turns go together. None covers the choice of judge or simulator."
    )
    roles = {tuple(record.items()): record for setting in settings for record in _roles(setting)}
    designs = table(
        "dialogue designs",
        "The dialogues that were held.",
        map(_design, settings),
        "Where fewer cases were used than the set holds, they are a seeded, stratified sample.",
    )
    blocks: list[Block] = [
        Paragraph(lead),
        *(Paragraph(_protocol(own), lead=f"{own[0].results[0].title}.") for own in by_benchmark(settings)),
        *_partners([result for setting in settings for result in setting.results]),
        folded(designs),
        folded(table("dialogue roles", "The simulators and judges.", roles.values(), _weighing_note(settings))),
    ]
    return Section("Dialogues", blocks)


def references(results: Sequence[DialogueResult]) -> list[str]:
    cited = [source for result in results for source in _SOURCES[result.benchmark]]
    cited += [source for result in results for ratings in result.ratings for source in ratings.instrument.citations]
    return list(dict.fromkeys(cited))


def _panels(setting: Setting) -> list[Panel]:
    return list({judging.judge: judging.panel for _, judging in setting.judgings}.values())


def _protocol(settings: Sequence[Setting]) -> str:
    benchmark, panels = settings[0].benchmark, [panel for setting in settings for panel in _panels(setting)]
    sentences = [_PROTOCOLS[benchmark]]
    if benchmark == "heartbench":
        sentences += dict.fromkeys(_ROLE_SWAPS[panel.role_swap] for panel in panels)
    if benchmark == "sage" and panels:
        sentences.append("Judges rated the empathy of single replies from 1 to 5, put on 0–100.")
    if any(len(panel.judges) > 1 or panel.samples > 1 for panel in panels):
        sentences.append(_SEVERAL_VERDICTS[benchmark])
    return " ".join(sentences)


def _partners(results: Sequence[DialogueResult]) -> list[Block]:
    forms = [f"{own.instrument.label} ({own.wording} form)" for result in results for own in result.ratings]
    text = (
        f"After each finished dialogue of {listed(result.title for result in results if result.ratings)}, the "
        f"simulated partner rated the subject on {listed(forms)}. About half the cases showed the options in reverse."
    )
    return [Paragraph(text, lead="Partners' ratings.")] if forms else []


def _design(setting: Setting) -> Record:
    task = setting.results[0].task
    changed = f" (protocol: {task.benchmark.turns})" * (task.turns != task.benchmark.turns)
    return {
        "Benchmark": setting.title,
        "Case set": setting.form,
        "Cases": f"{setting.drawn} of {len(task.case_set.cases):,}",
        "Language": setting.languages,
        "Turns": f"{'≤ ' * (setting.benchmark == 'sage')}{task.turns}{changed}",
        "Dialogue prompts": task.prompts,
        "Judges' prompts": listed(panel.prompts for panel in _panels(setting)),
    }


def _roles(setting: Setting) -> Iterator[Record]:
    task = setting.results[0].task
    usual = task.benchmark.temperature
    if simulator := task.simulator:
        is_asked = setting.benchmark == "sage" or any(result.ratings for result in setting.results)
        temperature = _temperature(simulator, SPEAKING_TEMPERATURE if simulator.is_local else usual)
        yield _role(setting, "Simulator", simulator, temperature, "", is_asked)
    for panel in _panels(setting):
        for judge in panel.judges:
            sampled = ("does not apply", "1") if judge.is_local else (_temperature(judge, usual), str(panel.samples))
            yield _role(setting, "Judge", judge, *sampled, True)


def _role(setting: Setting, role: str, model: ModelSpec, temperature: str, samples: str, judges: bool) -> Record:
    return {
        "Benchmark": setting.title,
        "Role": role,
        "Model": model.model,
        "Temperature": temperature,
        "Samples": samples,
        "Verdicts": ("weighed" if model.is_local else "written") * judges,
        "Other settings": ", ".join(f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in model.params.items()),
    }


def _temperature(model: ModelSpec, usual: float | None) -> str:
    temperature = model.temperature_or(usual)
    return "not sent" if temperature is None else f"{temperature:g}"


def _weighing_note(settings: Sequence[Setting]) -> str:
    models = [judge for setting in settings for panel in _panels(setting) for judge in panel.judges]
    models += [simulator for setting in settings if (simulator := setting.results[0].task.simulator)]
    return (
        "A weighed verdict comes from an in-process model's probabilities for short answers, and has no written reason."
        * any(model.is_local for model in models)
    )
