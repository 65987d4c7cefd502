"""Jobs for a subject that keeps its own memory. One that was interrupted starts again, in a new session."""

import logging
from collections.abc import Awaitable, Callable
from itertools import count

from psymeter.administer.work import Job
from psymeter.models.interface import Message, Prompt, Reply, RequestFailed
from psymeter.models.sessions import Session, SessionLost
from psymeter.models.spec import ModelSpec, Subject
from psymeter.store.records import SUBJECT_ROLE, RequestKey
from psymeter.store.writer import StudyWriter

logger = logging.getLogger(__name__)

RESTARTED = "restarted in a new session"
CONTEXT_ROLE = "context"

AskInSession = Callable[[RequestKey, ModelSpec, Prompt, Session | None], Awaitable[Reply]]


async def run_in_sessions(job: Job, subject: Subject, study: StudyWriter, ask: AskInSession) -> None:
    """What an abandoned session said is set aside and kept, with all that other models made of it."""
    sessions = 0
    while True:
        attempt = _Attempt(study, ask, subject.context)
        try:
            return await job(attempt.ask)
        except SessionLost as fault:
            study.set_aside([key for key in attempt.keys if study.reply(key)], RESTARTED)
            sessions += bool(attempt.session.turns)  # not one that only found an earlier command's turns
            if sessions >= subject.attempts:
                raise RequestFailed(f"{fault}. Gave up after {sessions} sessions.") from None


class _Attempt:
    def __init__(self, study: StudyWriter, ask: AskInSession, context: tuple[Message, ...]) -> None:
        self.keys: set[RequestKey] = set()
        self.session = Session()
        self._study = study
        self._ask = ask
        self._context = context
        self._has_replayed = False

    async def ask(self, key: RequestKey, model: ModelSpec, prompt: Prompt) -> Reply:
        self.keys.add(key)
        if key.role != SUBJECT_ROLE:
            return await self._ask(key, model, prompt, None)
        if stored := self._study.reply(key):
            self._has_replayed = True
            return stored
        if self._has_replayed:  # those turns were said to another session, which may be gone or may have heard more
            raise SessionLost("An earlier command left it unfinished")
        if not self.session.turns and not model.backend.hears_whole_prompt(model):
            await self._lead_up_to(key, model, prompt)
        return await self._say(key, model, prompt)

    async def _lead_up_to(self, key: RequestKey, model: ModelSpec, prompt: Prompt) -> None:
        """A product that hears only the last message lives through a context, and gives its own replies to it."""
        said = [message for message in prompt.messages if message.role == "system"]
        earlier = prompt.messages[len(said) : -1]
        if earlier != self._context:
            _warn_of_unheard(model, prompt)
            return
        for number, message in enumerate((turn for turn in earlier if turn.role == "user"), 1):
            # An item that is asked again finds the turns that led up to it before.
            keys = (key._replace(role=f"{CONTEXT_ROLE}:{number}", attempt=attempt) for attempt in count())
            unused = next(each for each in keys if not self._study.reply(each))
            self.keys.add(unused)
            reply = await self._say(unused, model, Prompt((*said, message)))
            said += [message, Message("assistant", reply.text)]

    async def _say(self, key: RequestKey, model: ModelSpec, prompt: Prompt) -> Reply:
        reply = await self._ask(key, model, prompt, self.session)
        self.session.turns += 1
        return reply


def _warn_of_unheard(model: ModelSpec, prompt: Prompt) -> None:
    if sum(message.role != "system" for message in prompt.messages) > 1:
        logger.warning(
            "%s hears only $last, so the turns that come before it in a frozen conversation do not reach it. "
            "Put $messages in its request, or choose cases with a simulated person.",
            model.model,
        )
