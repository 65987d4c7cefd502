import asyncio

import psymeter


@psymeter.backend("shell")
class Shell(psymeter.Backend):
    """shell/PROGRAM reads the newest message on standard input, and prints its reply."""

    async def reply(self, prompt):
        pipe = asyncio.subprocess.PIPE
        program = await asyncio.create_subprocess_exec(self.spec.target, stdin=pipe, stdout=pipe)
        printed, _ = await program.communicate(prompt.messages[-1].content.encode())
        if program.returncode:
            raise psymeter.TryAgain(f"It ended with code {program.returncode}")
        return psymeter.Reply(printed.decode())
