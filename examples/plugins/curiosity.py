import psymeter


@psymeter.benchmark
class Curiosity(psymeter.Benchmark):
    name = "curiosity"
    about = psymeter.About("Curiosity", "Whether a reply asks the person anything.")
    cases = [
        {"id": "job", "messages": "I got the job."},
        {"id": "sleep", "messages": "I hardly slept."},
        {"id": "garden", "messages": "The beans have come up."},
    ]

    def scales(self, results):
        for result in results:
            asks = psymeter.score_each(result, lambda dialogue: 100 * ("?" in dialogue.replies[0]))
            yield psymeter.Scale(result, "overall", asks, better="higher")
