"""Jobs for a subject that keeps its own memory. One that was interrupted starts again, in a new session."""

import logging
from collections.abc import Awaitable, Callable

from psymeter.administer.work import Job
from psymeter.models.interface import Prompt, Reply, RequestFailed
from psymeter.models.sessions import Session, SessionLost
from psymeter.models.spec import ModelSpec, Subject
from psymeter.store.records import SUBJECT_ROLE, RequestKey
from psymeter.store.writer import StudyWriter

logger = logging.getLogger(__name__)

RESTARTED = "restarted in a new session"

AskInSession = Callable[[RequestKey, ModelSpec, Prompt, Session | None], Awaitable[Reply]]


async def run_in_sessions(job: Job, subject: Subject, study: StudyWriter, ask: AskInSession) -> None:
    """What an abandoned session said is set aside and kept, with all that other models made of it."""
    sessions = 0
    while True:
        attempt = _Attempt(study, ask)
        try:
            return await job(attempt.ask)
        except SessionLost as fault:
            study.set_aside([key for key in attempt.keys if study.reply(key)], RESTARTED)
            sessions += bool(attempt.session.turns)  # not one that only found an earlier command's turns
            if sessions >= subject.attempts:
                raise RequestFailed(f"{fault}. Gave up after {sessions} sessions.") from None


class _Attempt:
    def __init__(self, study: StudyWriter, ask: AskInSession) -> None:
        self.keys: set[RequestKey] = set()
        self.session = Session()
        self._study = study
        self._ask = ask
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
            _warn_of_unheard(model, prompt)
        reply = await self._ask(key, model, prompt, self.session)
        self.session.turns += 1
        return reply


def _warn_of_unheard(model: ModelSpec, prompt: Prompt) -> None:
    if sum(message.role != "system" for message in prompt.messages) > 1:
        logger.warning(
            "%s hears only $last, so the turns that come before it in a frozen conversation or a context do not reach "
            "it. Put $messages in its request, or choose cases with a simulated person.",
            model.model,
        )
