"""Stack files, in Heat or CloudFormation syntax, compiled to one `Definition`.

A file is read into nodes that know their lines (`document`). Whatever is known before the apply
is then worked in (`folding`), and the rest is left as JSON for `evaluate` (`expressions`).

The compiler, `stack.compile_stack`, is not imported here: most commands never need it.
"""

from trueup.template.expressions import EvaluationError, evaluate, is_hidden, references
from trueup.template.limits import MAX_RESOURCES
from trueup.template.patterns import resize
from trueup.template.pools import placed_pool, pool_member, pool_member_data
from trueup.template.source import read_source

__all__ = [
    "MAX_RESOURCES",
    "EvaluationError",
    "evaluate",
    "is_hidden",
    "placed_pool",
    "pool_member",
    "pool_member_data",
    "read_source",
    "references",
    "resize",
]
