"""The far side of `isolated`: a script that answers each line of JSON with another."""

import collections.abc
import functools
import json
import re
import resource
import signal
import sys
from contextlib import suppress
from typing import Any


class _Mistake(Exception):
    """A message with a `{}` for each further argument, which may quote a hidden value."""


def _match(pattern: str, text: str) -> bool:
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise _Mistake(f"not a valid regular expression: {error}") from None
    return compiled.fullmatch(text) is not None


class _Yaql:
    def __init__(self, most_items: int) -> None:
        # yaql uses `collections.abc` without importing it, so the import above has to come first.
        import yaql

        self._parser = yaql.YaqlFactory().create({"yaql.limitIterators": most_items})
        self._context = yaql.create_context()

    def parse(self, expression: str) -> None:
        self._statement(expression)

    def query(self, expression: str, data: Any) -> Any:
        statement = self._statement(expression)
        try:
            context = self._context.create_child_context()
            return _without_sets(statement.evaluate({"data": data}, context))
        except MemoryError:
            raise
        except Exception as error:
            # Expressions run Python's own operations, and so fail in all of its ways.
            raise _Mistake(f"it failed with {type(error).__name__}: {{}}", str(error)) from None

    def _statement(self, expression: str) -> Any:
        try:
            return self._parser(expression)
        except Exception as error:
            raise _Mistake("the expression is not valid: {}", str(error)) from None


def _without_sets(value: Any) -> Any:
    """A set's order differs between processes, which would read as a change on every apply."""
    if isinstance(value, collections.abc.Mapping):
        return {key: _without_sets(item) for key, item in value.items()}
    if isinstance(value, collections.abc.Set):
        return sorted(map(_without_sets, value), key=_rank)
    return list(map(_without_sets, value)) if isinstance(value, list | tuple) else value


def _rank(value: Any) -> tuple[int, float, str]:
    return (0, value, "") if isinstance(value, int | float) else (1, 0, str(value))


def _reply(work: collections.abc.Callable[[], Any], largest: int) -> str:
    try:
        reply = json.dumps(["value", work()])
    except _Mistake as mistake:
        return json.dumps(["mistake", *(text[:1000] for text in mistake.args)])
    except MemoryError:
        return '["memory"]'
    except (TypeError, ValueError, RecursionError):
        return '["mistake", "the result cannot be written as JSON"]'
    return reply if len(reply) <= largest else '["size"]'


def _serve(memory: int, largest: int, most_items: int) -> None:
    # A signal to stop is the parent's business, which may still need an answer to wind up.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # By default this one ends a process, even in the middle of a C call.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    # It is refused where the limit is lower already, and on macOS.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    language = functools.cache(lambda: _Yaql(most_items))
    for line in sys.stdin.buffer:
        task, seconds, arguments = json.loads(line)
        function = _match if task == "match" else getattr(language(), task)
        # CPU time, so that a busy machine refuses no more than an idle one.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        reply = _reply(functools.partial(function, *arguments), largest)
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(reply, flush=True)


if __name__ == "__main__":
    sys.path[:] = sys.argv[4:]
    _serve(*map(int, sys.argv[1:4]))
