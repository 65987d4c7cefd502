"""psymeter against a bare litellm loop: 2,000 items, a loopback server at 50 ms, 64 at once, whole processes.

    python benchmarks/hosted_speed.py [--inspect PYTHON] [--profile]

`--inspect` names an interpreter that has inspect-ai and openai, to time Inspect AI in the same run.
`--profile` prints where the bare loop's time goes.
"""

import argparse
import asyncio
import os
import pstats
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from aiohttp import web

CALLS, AT_ONCE, LATENCY, ROUNDS = 2000, 64, 0.05, 3
STEPS = {
    "The OpenAI client's request": "make_openai_chat_completion_request",
    "Pricing the reply": "response_cost_calculator",
}

BARE = f"""
import asyncio, sys, litellm
async def main():
    gate = asyncio.Semaphore({AT_ONCE})
    async def ask(n):
        async with gate:
            messages = [{{"role": "user", "content": f"Statement {{n}}"}}]
            await litellm.acompletion(model="openai/fake", api_base=sys.argv[1], messages=messages, temperature=0)
    await asyncio.gather(*map(ask, range({CALLS})))
asyncio.run(main())
"""

INSPECT = f"""
import sys, inspect_ai
from inspect_ai.dataset import Sample
task = inspect_ai.Task(dataset=[Sample(input=f"Statement {{n}}") for n in range({CALLS})])
inspect_ai.eval(task, model="openai/fake", model_base_url=sys.argv[1], model_args={{"responses_api": False}},
                max_connections={AT_ONCE}, display="none")
"""


def start_server():
    """Returns the address, and a list that gains an entry for each call."""
    calls, loop = [], asyncio.new_event_loop()
    choice = {"index": 0, "message": {"role": "assistant", "content": "Agree"}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 50, "completion_tokens": 1, "total_tokens": 51}
    reply = {"id": "1", "object": "chat.completion", "created": 0, "model": "fake", "choices": [choice], "usage": usage}

    async def answer(request):
        calls.append(await request.read())
        await asyncio.sleep(LATENCY)
        return web.json_response(reply)

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    runner = web.AppRunner(app)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{runner.addresses[0][1]}/v1", calls


def timed(command, calls, folder):
    calls.clear()
    variables = os.environ | {"OPENAI_API_KEY": "none", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    began = time.perf_counter()
    subprocess.run(command, check=True, cwd=folder, env=variables, stderr=subprocess.DEVNULL)
    assert len(calls) == CALLS, len(calls)
    return time.perf_counter() - began


def print_profile(path):
    """The event loop's time after importing: in each package's own code, then in the costliest steps."""
    own, stats = Counter(), pstats.Stats(str(path)).stats
    for (file, _, name), (*_, seconds, _, _) in stats.items():
        package = re.search(r"python3\.\d+/(?:site-packages/)?(\w+)", file)
        own[package[1] if package else "waiting" if "poll" in name else "built-in functions"] += seconds
    del own["waiting"]
    print(", ".join(f"{name} {seconds / own.total():.0%}" for name, seconds in own.most_common(8)))
    for step, function in STEPS.items():
        seconds = max((row[3] for (*_, name), row in stats.items() if name == function), default=0)
        print(f"{step}, with what it calls: {seconds / own.total():.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--inspect")
    parser.add_argument("--profile", action="store_true")
    flags = parser.parse_args()
    url, calls = start_server()
    ours = [
        sys.executable,
        "-m",
        "psymeter",
        "run",
        "-m",
        "openai/fake",
        "--api-base",
        url,
        "-i",
        "tas20",
        "--no-report",
    ]
    ours += ["--runs", str(CALLS // 20), "--concurrency", str(AT_ONCE), "--out"]
    with tempfile.TemporaryDirectory() as folder:
        commands = [([sys.executable, "-c", BARE, url], [*ours, f"study{n}"]) for n in range(ROUNDS)]
        rounds = [[timed(command, calls, folder) for command in pair] for pair in commands]
        bare, psymeter = (statistics.median(times) for times in zip(*rounds, strict=True))
        print(
            f"bare litellm {bare:.1f} s, psymeter {psymeter:.1f} s, ratio {psymeter / bare:.2f} (medians of {ROUNDS})"
        )
        if flags.inspect:
            seconds = timed([flags.inspect, "-c", INSPECT, url], calls, folder)
            print(f"Inspect AI {seconds:.1f} s, ratio {seconds / bare:.2f}")
        if flags.profile:
            profiled = BARE.replace("asyncio.run(main())", "import cProfile; cProfile.run('asyncio.run(main())', 'p')")
            timed([sys.executable, "-c", profiled, url], calls, folder)
            print_profile(Path(folder) / "p")
