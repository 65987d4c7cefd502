"""Where a model's requests go, for a user who must know before anything is sent."""

import os

from psymeter.models.backend import ANY_OTHER, BACKENDS
from psymeter.models.spec import ModelSpec

_ADDRESS_VARIABLES = ("{}_API_BASE", "{}_BASE_URL")  # litellm reads these


def destination(spec: ModelSpec) -> str:
    if spec.backend.in_process:
        return "which runs in this process"
    if spec.address:
        return f"at {spec.address}"
    if spec.backend is not BACKENDS[ANY_OTHER]:
        return f"wherever {spec.backend.reached} sends them"
    provider, slash, _ = spec.model.partition("/")
    prefix = provider.upper().removesuffix("_CHAT") if slash else "OPENAI"
    for variable in (pattern.format(prefix) for pattern in _ADDRESS_VARIABLES):
        if given := os.environ.get(variable):
            return f"at {spec.model_copy(update={'api_base': given}).address}, which {variable} names"
    return f"at the usual address of {provider if slash else 'its provider'}"
