"""The shapes that --json prints. Scripts depend on them: keys may be added, never changed."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from trueup.cli.text import one_line

if TYPE_CHECKING:
    from trueup.app.reading.graphs import Node
    from trueup.app.reading.status import StackStatus
    from trueup.app.reading.why import Explanation
    from trueup.app.running import Result
    from trueup.model.plans import Plan


def encode(document: Any) -> str:
    # NaN and Infinity, which a script can print, are not JSON; they go out as strings.
    strict = json.loads(json.dumps(document, default=_encodable), parse_constant=str)
    return json.dumps(strict, indent=2)


def fields(value: Any) -> dict[str, Any]:
    """Of a dataclass or a Struct. Those within it are left for `encode`."""
    names = getattr(value, "__struct_fields__", None) or [f.name for f in dataclasses.fields(value)]
    return {name: getattr(value, name) for name in names}


def _encodable(value: Any) -> Any:
    has_fields = dataclasses.is_dataclass(value) or hasattr(value, "__struct_fields__")
    return fields(value) if has_fields else str(value)


def of_plan(plan: Plan, ok: bool, verdict: str) -> dict[str, Any]:
    return {
        "stack": plan.stack,
        "ok": ok,
        "verdict": one_line(verdict),
        "changes": plan.changes,
        "actions": plan.actions,
        "failures": plan.failures,
        "outputs": dict(plan.outputs),
        "warnings": [],
        "unfinished": [],
        "rollback": None,
    }


def of_result(result: Result) -> dict[str, Any]:
    return of_plan(result.plan, result.ok, result.verdict) | {
        "failures": result.failures,
        "outputs": dict(result.outputs),
        "warnings": list(result.warnings),
        "unfinished": result.unfinished,
        "rollback": of_result(result.rollback) if result.rollback else None,
    }


def of_stack(status: StackStatus, *, whole: bool = True) -> dict[str, Any]:
    document = fields(status)
    if not whole:
        del document["resources"]
    return {"stack": document.pop("name"), **document}


def of_explanation(explanation: Explanation) -> dict[str, Any]:
    return {
        "stack": explanation.stack.name,
        "state": explanation.stack.state,
        "verdict": explanation.stack.verdict,
        "paused": explanation.stack.paused,
        "daemons": explanation.stack.daemons,
        "healing_held": explanation.stack.healing_held,
        "groups": explanation.groups,
        "pools": explanation.pools,
        "services": explanation.services,
        "resource": explanation.resource,
        "summary": explanation.summary,
        "incarnations": explanation.incarnations,
        "chain": explanation.chain,
        "causes": explanation.causes,
        "advice": explanation.advice,
    }


def of_graph(stack: str, resources: Mapping[str, Node]) -> dict[str, Any]:
    return {"stack": stack, "resources": list(resources.values())}
