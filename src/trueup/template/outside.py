"""What lies outside the templates: the stack's identity, the clouds and other files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from trueup.model.definition import AwsFacts, OpenStackFacts
from trueup.template.source import read_source
from trueup.template.terms import INDEX, UNKNOWN, Term, open_index
from trueup.template.values import BadValue


class Outside:
    """Each question is asked only if a template needs the answer, and only once."""

    def __init__(
        self,
        stack: str,
        stack_id: str,
        *,
        aws: AwsFacts | None,
        openstack: OpenStackFacts | None,
        offline: bool,
    ) -> None:
        self.offline = offline
        # The text of every hidden value met so far.
        self.secrets: set[str] = set()
        self._stack = stack
        self._stack_id = stack_id or (None if offline else stack)
        self._aws = aws
        self._openstack = None if offline else openstack
        self._answers: dict[tuple[str, ...], Any] = {}
        self._files: dict[Path, str] = {}

    def stack_name(self, path: tuple[str, ...]) -> Term:
        """`path` leads to a nested template or a group, and is empty for the stack itself."""
        name = "-".join((self._stack, *path))
        return open_index(name) if INDEX in path else name

    def stack_id(self, path: tuple[str, ...]) -> Term:
        if self._stack_id is None:
            return UNKNOWN
        identity = f"{self._stack_id}/{'.'.join(path)}" if path else self._stack_id
        return open_index(identity) if INDEX in path else identity

    def file(self, path: Path) -> str:
        """Raises InputError."""
        if path not in self._files:
            self._files[path] = read_source(path)
        return self._files[path]

    def aws(self, question: str, *arguments: str) -> Term:
        return self._ask(self._aws, "AWS", question, *arguments)

    def project_id(self) -> Term:
        return self._ask(self._openstack, "OpenStack", "project_id")

    def objection(self, constraint: str, value: str) -> str | None:
        """Why the value fails a custom constraint. None also if there is no cloud to ask."""
        if self._openstack is None:
            return None
        answer: str | None = self._ask(
            self._openstack, "OpenStack", "constraint", constraint, value
        )
        return answer

    def _ask(self, facts: object, cloud: str, question: str, *arguments: str) -> Term:
        if facts is None:
            if self.offline:
                return UNKNOWN
            raise BadValue(f"this value comes from {cloud}, and no {cloud} account is configured")
        key = (cloud, question, *arguments)
        if key not in self._answers:
            self._answers[key] = getattr(facts, question)(*arguments)
        return self._answers[key]
