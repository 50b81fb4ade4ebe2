"""Questions to a host that belong to no attempt."""

from __future__ import annotations

import asyncio
import functools
import math
from collections.abc import Sequence

from trueup.model.errors import DriverError
from trueup.runner.hosts import Host, Unreachable
from trueup.runner.launch import seconds, variables
from trueup.runner.peek import OVERDUE, Report
from trueup.runner.remote.link import Link
from trueup.runner.remote.loop import loop
from trueup.runner.remote.shell import Dropped, Shell
from trueup.runner.script import Ending, Outcome, Script


def answers(host: Host, patience: float) -> bool:
    try:
        loop.submit(host, lambda link: link.hold(Shell.ping, patience)).result()
    except Unreachable:
        return False
    except DriverError:
        return True
    return True


def peek(host: Host, scripts: Sequence[Script], patience: float) -> list[Outcome]:
    """Run them side by side, and wait for them."""

    async def all_of(link: Link) -> list[Outcome]:
        holds = [link.hold(functools.partial(_peek, s), patience, fresh=False) for s in scripts]
        return await asyncio.gather(*holds)

    return loop.submit(host, all_of).result()


async def _peek(script: Script, shell: Shell) -> Outcome:
    report, timeout = Report(script), script.timeout or math.inf
    with shell.listen() as (tag, lines):
        given = variables(script, {"SCRIPT": script.text, "TAG": tag})
        shell.begin("peek", seconds(timeout), *(b"%b=%b" % each for each in given.items()))
        # Its time begins when the shell gets to it.
        begun = False
        while True:
            try:
                async with asyncio.timeout(min(timeout, 1e6) + OVERDUE if begun else OVERDUE):
                    line = await lines.get()
            except TimeoutError:
                # If the host is silent this never returns, so silence is not blamed on the script.
                await shell.ping()
                if begun and lines.empty():
                    return Outcome(Ending.VANISHED)
                begun = True
                continue
            if line is None:
                raise Dropped
            if outcome := report.hear(line):
                return outcome
