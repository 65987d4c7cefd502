import psymeter

ENOUGH = 30


@psymeter.rule(kinds={"dialogue"}, criterion=f"Caution with under {ENOUGH} cases.")
def few_cases(evidence):
    if evidence.score.runs < ENOUGH:
        yield psymeter.Finding("under_lab_minimum", "caution", f"Our lab asks for {ENOUGH} cases.")
