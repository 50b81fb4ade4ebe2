"""The shapes that --json prints. Scripts depend on them: keys may be added, never changed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from trueup.cli.text import one_line

if TYPE_CHECKING:
    from trueup.app.graphs import Node
    from trueup.app.running import Result
    from trueup.app.status import StackStatus
    from trueup.app.why import Explanation
    from trueup.model.plans import Plan


def of_plan(plan: Plan, ok: bool, verdict: str) -> dict[str, Any]:
    return {
        "stack": plan.stack,
        "ok": ok,
        "verdict": one_line(verdict),
        "changes": plan.changes,
        "actions": [asdict(action) for action in plan.actions],
        "failures": [asdict(failure) for failure in plan.failures],
        "outputs": dict(plan.outputs),
        "warnings": [],
        "unfinished": [],
        "rollback": None,
    }


def of_result(result: Result) -> dict[str, Any]:
    return of_plan(result.plan, result.ok, result.verdict) | {
        "failures": [asdict(failure) for failure in result.failures],
        "outputs": dict(result.outputs),
        "warnings": list(result.warnings),
        "unfinished": [asdict(each) for each in result.unfinished],
        "rollback": of_result(result.rollback) if result.rollback else None,
    }


def of_stack(status: StackStatus, *, whole: bool = True) -> dict[str, Any]:
    fields = asdict(status)
    if not whole:
        del fields["resources"]
    return {"stack": fields.pop("name"), **fields}


def of_explanation(explanation: Explanation) -> dict[str, Any]:
    return {
        "stack": explanation.stack.name,
        "state": explanation.stack.state,
        "verdict": explanation.stack.verdict,
        "paused": explanation.stack.paused,
        "daemons": [asdict(each) for each in explanation.stack.daemons],
        "healing_held": explanation.stack.healing_held,
        "groups": [asdict(each) for each in explanation.groups],
        "pools": [asdict(each) for each in explanation.pools],
        "services": [asdict(each) for each in explanation.services],
        "resource": explanation.resource,
        "summary": explanation.summary,
        "incarnations": [asdict(each) for each in explanation.incarnations],
        "chain": explanation.chain,
        "causes": [asdict(each) for each in explanation.causes],
        "advice": [asdict(each) for each in explanation.advice],
    }


def of_graph(stack: str, resources: Mapping[str, Node]) -> dict[str, Any]:
    return {"stack": stack, "resources": [asdict(each) for each in resources.values()]}
