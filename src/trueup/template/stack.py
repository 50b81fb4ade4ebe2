"""Compiles a whole stack file, with all that it includes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any

from trueup.model.definition import AwsFacts, Definition, OpenStackFacts
from trueup.model.driver import Catalog
from trueup.template.bindings import bind
from trueup.template.compilation import Compilation, Position
from trueup.template.environment import Environments
from trueup.template.instances import compile_instance
from trueup.template.outside import Outside
from trueup.template.report import Report
from trueup.template.source import read_source
from trueup.template.templates import read_template

_NOTHING: Mapping[str, Any] = MappingProxyType({})


@dataclass(frozen=True, slots=True)
class Compiled:
    # No field is in the repr, since each may hold hidden values.
    definition: Definition = field(repr=False)
    source: str = field(repr=False)
    # The values given explicitly, now or earlier: what to pass as `kept` next time.
    parameters: Mapping[str, Any] = field(repr=False)


def compile_stack(
    path: Path,
    *,
    stack: str,
    catalog: Catalog,
    parameters: Mapping[str, Any] = _NOTHING,
    kept: Mapping[str, Any] = _NOTHING,
    environments: Sequence[Path] = (),
    aws: AwsFacts | None = None,
    openstack: OpenStackFacts | None = None,
    stack_id: str = "",
    offline: bool = False,
) -> Compiled:
    """Raises one InputError with every mistake, and lets a cloud's DriverError through.

    A parameter's value is the first of: `parameters`, an environment's `parameters`, `kept`, an
    environment's `parameter_defaults`, and its own default. If `offline`, a value that is missing
    or would come from a cloud is unknown, and the definition is fit only to be looked at.
    """
    source = read_source(path)
    report = Report(str(path))
    template = read_template(path, source, report, nested=False)
    if template is None:
        raise report.error()
    outside = Outside(stack, stack_id, aws=aws, openstack=openstack, offline=offline)
    compilation = Compilation(report, catalog, Environments(environments, report), outside)
    environment = compilation.environments.values(template, nested=False)
    bindings = bind(template.parameters, parameters, kept, environment, report, outside)
    top = compile_instance(compilation, template, bindings, Position(files=(path.resolve(),)))
    definition = compilation.drafts.definition(top.outputs, outside.secrets)
    report.raise_if_any()
    return Compiled(definition, source, bindings.keep)
