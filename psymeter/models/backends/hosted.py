"""One attempt at one request, through litellm. This is the only module that imports it."""

import logging
import os
import re
import warnings
from functools import cache
from typing import Any

from psymeter.models.backend import ANY_OTHER, Backend, backend
from psymeter.models.faults import classify, is_filtered
from psymeter.models.interface import ModelStopped, Prompt, Reply, TryAgain, rough_tokens
from psymeter.models.spec import ModelSpec
from psymeter.models.terms import DEFAULT_MAX_TOKENS, LIMIT_PARAMS, Terms, terms_of

REASONING_MAX_TOKENS = 16_384
PLACEHOLDER_KEY = "none"


@cache
def _litellm() -> Any:
    # Without these, importing and using litellm downloads price lists and headers from GitHub.
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")  # don't read a stray .env file
    import litellm

    litellm.suppress_debug_info = True  # it would print to standard output
    litellm.disable_hf_tokenizer_download = True
    litellm.drop_params = False
    logging.getLogger("LiteLLM").disabled = True  # its records can hold keys and prompts
    warnings.filterwarnings("ignore", message="Pydantic serializer warnings|coroutine '.*async_success_handler")
    return litellm


def _listed_terms(spec: ModelSpec) -> Terms:
    """Read from litellm's own table, because its `get_model_info` asks some servers."""
    table = _litellm().model_cost
    provider, _, name = spec.model.partition("/")
    known = table.get(spec.model, {})
    if not known and table.get(name, {}).get("litellm_provider", "").startswith(provider):
        known = table[name]
    default = REASONING_MAX_TOKENS if known.get("supports_reasoning") else DEFAULT_MAX_TOKENS
    default = min(default, known.get("max_output_tokens") or default)
    price = known.get("input_cost_per_token"), known.get("output_cost_per_token")
    return terms_of(spec, max_tokens=default, price=None if None in price else price)


@backend(ANY_OTHER)
class HostedModel(Backend):
    reached = "litellm"
    runs_on_workers = True
    packages = ("litellm",)

    @classmethod
    def terms(cls, spec: ModelSpec) -> Terms:
        return _listed_terms(spec)

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self._terms = self.terms(spec)
        limit = {} if spec.params.keys() & LIMIT_PARAMS else {"max_tokens": self._terms.max_tokens}
        # The OpenAI client under litellm retries twice unless told not to, and ours must be the only retries.
        self._settings = {"model": spec.model, "timeout": spec.timeout, "max_retries": 0, **limit, **spec.params}
        self._settings |= _connection(spec)

    async def reply(self, prompt: Prompt) -> Reply:
        temperature = self.spec.temperature_or(prompt.temperature)
        sampling = {} if temperature is None else {"temperature": temperature}
        messages = [message._asdict() for message in prompt.messages]
        try:
            response = await _litellm().acompletion(messages=messages, **sampling, **self._settings)
        except Exception as error:
            if is_filtered(error):
                return Reply("", "content_filter", cost=0.0)
            raise classify(error, self.spec, [*sampling, "max_tokens", *self.spec.params]) from None
        return self._reply(prompt, response)

    def _reply(self, prompt: Prompt, response: Any) -> Reply:
        if not response.choices:
            raise TryAgain("The server sent a response with no reply in it", billed=True)
        choice = response.choices[0]
        # A gateway can report its upstream's failure with status 200, and litellm turns that reason into "stop".
        if (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason") == "error":
            raise TryAgain("The server failed in the middle of its reply", billed=True)
        text, finish_reason = choice.message.content or "", choice.finish_reason or "stop"
        if not text and (refusal := _refusal(choice.message)):
            text, finish_reason = refusal, "refusal"
        usage = getattr(response, "usage", None)
        tokens = (usage.prompt_tokens, usage.completion_tokens) if usage and usage.total_tokens else None
        # litellm's figure knows of cached input and tiers, but it is 0 for a model that it has no price for.
        listed = None if self.spec.price else response._hidden_params.get("response_cost")
        cost = listed or self._terms.cost(*(tokens or (prompt.rough_tokens, rough_tokens(text))))
        input_tokens, output_tokens = tokens or (None, None)
        return Reply(text, finish_reason, None, response.model or "", input_tokens, output_tokens, cost)

    async def close(self) -> None:
        """litellm keeps its clients for the life of the process, but they belong to this event loop."""
        await _litellm().close_litellm_async_clients()
        _litellm().in_memory_llm_clients_cache.flush_cache()


def _refusal(message: Any) -> str | None:
    """OpenAI puts some refusals in a field of their own, which litellm has kept in either of two places."""
    return getattr(message, "refusal", None) or (getattr(message, "provider_specific_fields", None) or {}).get(
        "refusal"
    )


def _connection(spec: ModelSpec) -> dict[str, str]:
    litellm = _litellm()
    provider = spec.model.partition("/")[0]
    if provider not in litellm.provider_list and spec.model not in litellm.model_list_set:
        raise ModelStopped(
            "litellm knows no provider for this name. Write it as provider/model, such as openai/gpt-4o-mini, "
            "ollama_chat/llama3.2, hosted_vllm/NAME with --api-base, or local/HuggingFaceTB/SmolLM2-1.7B-Instruct.",
            wrong_input=True,
        )
    connection = {"api_base": spec.api_base} if spec.api_base else {}
    if spec.api_key_env:
        if not (key := os.environ.get(spec.api_key_env, "").strip()):
            # Not named, in case the key itself was written there.
            name = spec.api_key_env if spec.api_key_env.isupper() else "that api_key_env names"
            raise ModelStopped(f"The variable {name} is not set. Set it to the API key.", wrong_input=True)
        return connection | {"api_key": key}
    missing = [name for name in litellm.validate_environment(spec.model)["missing_keys"] if name.endswith("_API_KEY")]
    if missing and spec.api_base:
        return connection | {"api_key": PLACEHOLDER_KEY}  # the client wants one, though a lab's server may not
    if missing and not re.match("azure|bedrock|vertex", provider):  # these have other ways to sign in
        raise ModelStopped(f"It has no API key. Set {' or '.join(missing)} in the environment.", wrong_input=True)
    if provider == "hosted_vllm" and not (spec.api_base or os.environ.get("HOSTED_VLLM_API_BASE")):
        raise ModelStopped("It has no address. Give --api-base, such as http://localhost:8000/v1.", wrong_input=True)
    return connection
