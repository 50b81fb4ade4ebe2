"""What a stack file can ask for by name: parameters, pseudo parameters, zones and files."""

from __future__ import annotations

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from trueup.model.definition import AwsFacts
from trueup.model.errors import InputError
from trueup.template.bindings import Bindings
from trueup.template.dialects import UNSUPPORTED
from trueup.template.source import read_source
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
    """Methods raise BadValue. AWS is asked only for what is used, and only once."""

    def __init__(
        self,
        bindings: Bindings,
        *,
        folder: Path,
        stack: str,
        stack_id: str,
        aws: AwsFacts | None,
        offline: bool,
    ) -> None:
        self.bindings = bindings
        self._folder = folder
        self._aws = aws
        self._offline = offline
        self._answers: dict[tuple[str, ...], Any] = {}
        identity = stack_id or (UNKNOWN if offline else stack)
        self._pseudo: dict[str, Callable[[], Term]] = {
            "OS::stack_name": lambda: stack,
            "OS::stack_id": lambda: identity,
            "OS::project_id": self._project,
            "AWS::StackName": lambda: stack,
            "AWS::StackId": lambda: identity,
            "AWS::Region": lambda: self._ask("region"),
            "AWS::AccountId": lambda: self._ask("account"),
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
        stored = self._ask("ssm_parameter", value)
        if stored is UNKNOWN:
            return UNKNOWN
        value = declared.convert(stored, declared.ssm_kind)
        if name in self.bindings.hidden:
            self.bindings.secrets.update(texts_in([stored, value]))
        return value

    def zones(self, region: str) -> Term:
        name = region or self._ask("region")
        return UNKNOWN if name is UNKNOWN else self._ask("zones", name)

    def file(self, name: str) -> str:
        if name.startswith("file://"):
            name = unquote(name.removeprefix("file://"))
        elif "://" in name:
            raise BadValue("{} is a URL; only local files are supported", name)
        if ("file", name) not in self._answers:
            try:
                self._answers["file", name] = read_source(self._folder / name)
            except InputError as error:
                raise BadValue(f"{{}}: {error.mistakes[0].message}", name) from None
        return str(self._answers["file", name])

    def _ask(self, question: str, *arguments: str) -> Term:
        if self._aws is None:
            if self._offline:
                return UNKNOWN
            raise BadValue("this value comes from AWS, and no AWS account is configured")
        key = (question, *arguments)
        if key not in self._answers:
            self._answers[key] = getattr(self._aws, question)(*arguments)
        return self._answers[key]

    def _partition(self, part: int) -> Term:
        region = self._ask("region")
        if region is UNKNOWN:
            return UNKNOWN
        return next(names[part] for start, names in _PARTITIONS.items() if region.startswith(start))

    def _project(self) -> Term:
        raise BadValue(f"OS::project_id {UNSUPPORTED}")
