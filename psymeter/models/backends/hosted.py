"""One attempt at one request, through litellm. This is the only module that imports it."""

import logging
import os
import re
import warnings
from dataclasses import replace
from functools import cache
from typing import Any

from psymeter.models import probabilities
from psymeter.models.backend import ANY_OTHER, Backend, backend, key_of
from psymeter.models.backends import ollama
from psymeter.models.backends.unwrapping import Eavesdropper, as_openai, causes, error_response, listen_to
from psymeter.models.completions import read_completion
from psymeter.models.faults import FILTERED, ErrorResponse, classify, connection_failed, is_filtered, setting_rejected
from psymeter.models.interface import ModelStopped, Prompt, Reply
from psymeter.models.spec import ModelSpec
from psymeter.models.terms import DEFAULT_MAX_TOKENS, LIMIT_PARAMS, Terms, terms_of

REASONING_MAX_TOKENS = 16_384
PLACEHOLDER_KEY = "none"
TIME_OUT_MARGIN = 5.0  # seconds by which litellm's own time-out follows ours

_PREAMBLE = re.compile(r"^((litellm\.)?\w+(Error|Exception)\s*[:-]\s*)+")


@cache
def _litellm() -> Any:
    # Without these, importing and using litellm downloads price lists and headers from GitHub.
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")  # don't read a stray .env file
    import litellm
    from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

    listen_to(AsyncHTTPHandler)
    litellm.suppress_debug_info = True  # it would print to standard output
    litellm.disable_hf_tokenizer_download = True
    litellm.drop_params = False
    logging.getLogger("LiteLLM").disabled = True  # its records can hold keys and prompts
    warnings.filterwarnings("ignore", message="Pydantic serializer warnings|coroutine '.*async_success_handler")
    warnings.filterwarnings("ignore", message=".* on TypedDict class .* `ReadOnly` qualifier")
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
    can_weigh_options = True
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
        patience = {"timeout": spec.timeout + TIME_OUT_MARGIN, "max_retries": 0}
        self._settings = {"model": spec.model, **patience, **limit, **_params(spec), **_connection(spec)}
        if ollama.serves(spec):
            # Of a model that is not in its table litellm asks Ollama, at the default address whatever was given.
            _litellm().model_cost.setdefault(spec.model, {"litellm_provider": "ollama", "mode": "chat"})

    async def reply(self, prompt: Prompt) -> Reply:
        temperature = self.spec.temperature_or(prompt.temperature)
        sampling: dict[str, Any] = {} if temperature is None else {"temperature": temperature}
        if self.spec.probabilities and prompt.options:
            sampling |= probabilities.request_settings(prompt, self.spec)
        reply = await self._send(prompt, sampling)
        return replace(reply, max_tokens=sampling.get("max_tokens", self._terms.max_tokens), temperature=temperature)

    async def _send(self, prompt: Prompt, sampling: dict[str, Any]) -> Reply:
        settings = self._settings | sampling
        if ollama.serves(self.spec):
            settings |= ollama.context_settings(self.spec, prompt, self._terms.max_tokens)
        messages = [message._asdict() for message in prompt.messages]
        heard = Eavesdropper()
        try:
            with heard:
                response = await _litellm().acompletion(messages=messages, logger_fn=heard.log, **settings)
        except Exception as error:
            return self._after_error(error, heard.body(), prompt, [*sampling, "max_tokens", *self.spec.params])
        reply = read_completion(as_openai(heard.body(), response), prompt, self.spec, self._terms)
        reply = replace(reply, model_version=response.model or "", cost=self._cost(reply, response))
        if "logprobs" in sampling:
            return await probabilities.weigh(prompt, reply, probabilities.read_steps(response.model_dump()))
        return reply

    def _after_error(self, error: Exception, body: Any, prompt: Prompt, settings: list[str]) -> Reply:
        """litellm gives all of these the same few classes and a status of its own, so they are told apart here."""
        response = error_response(error)
        said = _PREAMBLE.sub("", str(error).partition("Traceback")[0])
        kinds = {type(cause).__name__ for cause in causes(error)}
        if response is None and body is not None:  # status 200, with a body that litellm could not read
            return read_completion(body, prompt, self.spec, self._terms)
        if "UnsupportedParamsError" in kinds and (name := next((name for name in settings if name in said), None)):
            raise setting_rejected(name, "litellm says that it is not supported", self.spec) from None
        if response is None:
            status = getattr(error, "status_code", None) or 500
            if status >= 500 or status in (408, 422):
                unsent = kinds & {"ConnectError", "ConnectTimeout", "ClientConnectorError"}
                raise connection_failed(said, self.spec, sent=not unsent) from None
            response = ErrorResponse(status, said)
        if is_filtered(response):
            return FILTERED
        raise classify(response, self.spec, settings) from None

    def _cost(self, reply: Reply, response: Any) -> float | None:
        """litellm's figure knows of cached input and tiers. It is 0 without a price, and misses uncounted tokens."""
        listed = None if self.spec.price else response._hidden_params.get("response_cost")
        if not listed:
            return reply.cost
        counted = response.usage.prompt_tokens, response.usage.completion_tokens
        return listed if counted == (reply.input_tokens, reply.output_tokens) else max(listed, reply.cost or 0.0)

    async def close(self) -> None:
        """litellm keeps its clients for the life of the process, but they belong to this event loop."""
        await _litellm().close_litellm_async_clients()
        _litellm().in_memory_llm_clients_cache.flush_cache()


def _params(spec: ModelSpec) -> dict[str, Any]:
    """litellm refuses a setting that a provider lacks, except `user`, which it drops in silence."""
    provider, _, name = spec.model.partition("/")
    if "user" not in spec.params or provider not in _litellm().provider_list:
        return spec.params
    if "user" in (_litellm().get_supported_openai_params(name, provider) or ()):
        return spec.params
    if provider not in ("openai", "openrouter", *_litellm().openai_compatible_providers):
        raise setting_rejected("user", "litellm has no way to send it to this provider", spec)
    return spec.params | {"extra_body": spec.params.get("extra_body", {}) | {"user": spec.params["user"]}}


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
        return connection | {"api_key": key_of(spec)}
    missing = [name for name in litellm.validate_environment(spec.model)["missing_keys"] if name.endswith("_API_KEY")]
    if missing and spec.api_base:
        return connection | {"api_key": PLACEHOLDER_KEY}  # the client wants one, though a lab's server may not
    if missing and not re.match("azure|bedrock|vertex", provider):  # these have other ways to sign in
        raise ModelStopped(f"It has no API key. Set {' or '.join(missing)} in the environment.", wrong_input=True)
    if provider == "hosted_vllm" and not (spec.api_base or os.environ.get("HOSTED_VLLM_API_BASE")):
        raise ModelStopped("It has no address. Give --api-base, such as http://localhost:8000/v1.", wrong_input=True)
    return connection
