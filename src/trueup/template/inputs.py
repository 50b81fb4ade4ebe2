"""What a stack file can ask for by name: parameters, pseudo parameters, zones and files."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from trueup.model.errors import InputError
from trueup.template.bindings import Bindings
from trueup.template.outside import Outside
from trueup.template.source import local_path
from trueup.template.terms import ABSENT, UNKNOWN, Term
from trueup.template.values import BadValue, texts_in

# By the start of the region's name: the partition and its domain.
_PARTITIONS = {
    "cn-": ("aws-cn", "amazonaws.com.cn"),
    "us-gov-": ("aws-us-gov", "amazonaws.com"),
    "us-iso-": ("aws-iso", "c2s.ic.gov"),
    "us-isob-": ("aws-iso-b", "sc2s.sgov.gov"),
    "eusc-": ("aws-eusc", "amazonaws.eu"),
    "": ("aws", "amazonaws.com"),
}


class Inputs:
    """Methods raise BadValue."""

    def __init__(
        self,
        bindings: Bindings,
        outside: Outside,
        folder: Path,
        path: tuple[str, ...],
        facade: Mapping[str, Term] | None,
    ) -> None:
        """`path` leads to the nested template that is asking, and is empty for the stack file."""
        self.bindings = bindings
        self.outside = outside
        self.folder = folder
        self.facade = facade
        self._pseudo: dict[str, Callable[[], Term]] = {
            "OS::stack_name": lambda: outside.stack_name(path),
            "OS::stack_id": lambda: outside.stack_id(path),
            "OS::project_id": outside.project_id,
            "AWS::StackName": lambda: outside.stack_name(path),
            "AWS::StackId": lambda: outside.stack_id(path),
            "AWS::Region": lambda: outside.aws("region"),
            "AWS::AccountId": lambda: outside.aws("account"),
            "AWS::Partition": lambda: self._partition(0),
            "AWS::URLSuffix": lambda: self._partition(1),
            "AWS::NotificationARNs": list,
            "AWS::NoValue": lambda: ABSENT,
        }

    def __contains__(self, name: str) -> bool:
        return name in self.bindings.declared or name in self._pseudo

    def names(self) -> Collection[str]:
        return [*self.bindings.declared, *self._pseudo]

    def parameter(self, name: str) -> Term:
        """Its bare value, even if it is hidden; or UNKNOWN."""
        declared = self.bindings.declared.get(name)
        if declared is None:
            return self._pseudo[name]()
        value = self.bindings.values.get(name, UNKNOWN)
        if declared.ssm_kind is None or value is UNKNOWN:
            return value
        if not isinstance(value, str):
            raise BadValue("a name in the parameter store cannot depend on a resource")
        stored = self.outside.aws("ssm_parameter", value)
        if stored is UNKNOWN:
            return UNKNOWN
        value = declared.convert(stored, declared.ssm_kind)
        if name in self.bindings.hidden:
            self.outside.secrets.update(texts_in([stored, value]))
        return value

    def zones(self, region: str) -> Term:
        name = region or self.outside.aws("region")
        return UNKNOWN if name is UNKNOWN else self.outside.aws("zones", name)

    def file(self, name: str) -> str:
        try:
            return self.outside.file(local_path(name, self.folder))
        except InputError as error:
            (mistake,) = error.mistakes
            where = f", line {mistake.line}" if mistake.line else ""
            raise BadValue(f"{{}}{where}: {mistake.message}", name) from None

    def _partition(self, part: int) -> Term:
        region = self.outside.aws("region")
        if region is UNKNOWN:
            return UNKNOWN
        return next(names[part] for start, names in _PARTITIONS.items() if region.startswith(start))
