"""What a provider's error means: try again, give up on the request, or stop the model."""

import math
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from email.utils import parsedate_to_datetime

from psymeter.core.redaction import redact
from psymeter.models.interface import ModelStopped, RequestFailed, TryAgain
from psymeter.models.spec import UNSET, ModelSpec

MAX_DETAIL = 300
_BUSY = (429, 502, 503, 504, 529)  # these pass, whatever their text says

# Google words an ordinary per-minute limit as "exceeded your current quota" too, and then says when to retry.
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|credits?|balance|funds)|credit balance|billing.hard.limit|exceeded your current quota",
    re.I,
)
_SAYS_WHEN = re.compile(r"retry in|retryDelay|per.?minute", re.I)
_WRONG_KEY = re.compile(r"(invalid|incorrect|missing).{0,12}api.?key|api.?key.{0,12}(invalid|not valid)", re.I)
_WRONG_MODEL = re.compile(r"model.{0,120}(not.found|not exist)|(invalid|unknown|not a valid|no such) model", re.I)
_FILTERED = re.compile(
    r"ContentPolicyViolation|content_filter|content_policy_violation|data_inspection_failed|was flagged"
)
_PREAMBLE = re.compile(r"^((litellm\.)?\w+(Error|Exception)\s*[:-]\s*)+")


def is_filtered(error: Exception) -> bool:
    """A content filter's block is the provider's answer to this prompt, and asking again would not change it."""
    said = f"{type(error).__name__} {error} {getattr(error, 'body', '')}"
    return getattr(error, "status_code", None) in (400, 403) and bool(_FILTERED.search(said))


def classify(error: Exception, spec: ModelSpec, settings: Iterable[str]) -> ModelStopped | RequestFailed:
    """`settings` are the names of those that were sent."""
    status, kind, text = getattr(error, "status_code", None) or 500, type(error).__name__, str(error)
    wait = _retry_after(error)
    said = _PREAMBLE.sub("", redact(text.partition("Traceback")[0], spec.api_key_env))
    detail = " ".join(said.split())[:MAX_DETAIL].rstrip(".")
    if status == 402 or (status < 500 and _NO_CREDIT.search(text) and wait is None and not _SAYS_WHEN.search(text)):
        return ModelStopped(f"Its quota or credit is used up ({detail}). Add credit with the provider.")
    if status in (401, 403) or (status not in _BUSY and _WRONG_KEY.search(text)):
        where = spec.api_key_env or "the provider's variable, such as OPENAI_API_KEY, or name one with --api-key-env"
        return ModelStopped(f"The API key was refused ({detail}). Set a valid key in {where}.", wrong_input=True)
    if status == 404 or (status not in _BUSY and _WRONG_MODEL.search(text)):
        address = f", and that {spec.address} is the server's address (most end in /v1)" if spec.address else ""
        return ModelStopped(f"The model was not found ({detail}). Check its name{address}.", wrong_input=True)
    if status in (408, 409, 425, 429) or status >= 500:
        place = f" from {spec.address}" if spec.address else ""
        timed_out = kind == "Timeout"
        return TryAgain(f"No reply{place}: {detail}", wait, status in (429, 503, 529) or timed_out, timed_out)
    rejected = None if kind == "ContextWindowExceededError" else next((s for s in settings if s in text), None)
    if rejected:
        cause = "litellm says that it is not supported" if kind == "UnsupportedParamsError" else detail
        return ModelStopped(f"It rejects the setting '{rejected}' ({cause}). {_cure(rejected)}", wrong_input=True)
    return RequestFailed(f"The request was rejected: {detail}.")


def _cure(setting: str) -> str:
    if setting == "temperature":
        return f'Leave it unset with --temperature {UNSET}, or temperature = "{UNSET}" for this model in a study file.'
    if setting == "max_tokens":
        return "Set another limit with --max-tokens, or set max_completion_tokens in this model's params."
    return "Remove it from this model's params."


def _retry_after(error: Exception) -> float | None:
    """Seconds to wait. litellm keeps the server's headers on the error, and gives it a made-up `response`."""
    headers = {name.lower(): value for name, value in (getattr(error, "litellm_response_headers", None) or {}).items()}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(0.0, seconds)
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
