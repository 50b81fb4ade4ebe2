"""Runs scripts detached, so that they outlive the worker and any later worker can re-attach.

Nothing is kept in memory: `wrapper.sh` or a `supervisor` records a run in a folder, a `Run` reads
that folder, and an `Attempt` keeps the runs of one incarnation from overlapping.
"""

from trueup.runner.attempt import Attempt, run_in, run_once
from trueup.runner.run import Run
from trueup.runner.script import Ending, Outcome, Script

__all__ = ["Attempt", "Ending", "Outcome", "Run", "Script", "run_in", "run_once"]
