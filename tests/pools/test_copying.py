import dataclasses

import pytest

from trueup.model.copying import replace
from trueup.model.pools import Ticket
from trueup.model.records import Budget, Record

RECORD = Record(uid="u", name="n", type="t", marker="m", born=1, spec={}, scope={}, timeout=2)


@pytest.mark.parametrize("old", [RECORD, Ticket(id=1, tags=(), taken=2, since=3), Budget()])
def test_a_copy_is_what_the_standard_library_makes(old):
    before = repr(old)
    for field in dataclasses.fields(old):
        change = {field.name: object()}
        new = replace(old, **change)
        assert new == dataclasses.replace(old, **change) != old
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(new, field.name, None)
    assert repr(old) == before
    with pytest.raises((TypeError, AttributeError)):
        replace(old, no_such_field=1)


def test_a_class_that_checks_its_fields_still_does():
    def check(self):
        if self.a < 0:
            raise ValueError

    names = {"__post_init__": check}
    kind = dataclasses.make_dataclass("C", "abcdefghijklmn", namespace=names, slots=True)
    with pytest.raises(ValueError):
        replace(kind(*range(14)), a=-1)
