"""A request to delete orphans that is cut short, and sent again with its idempotency key."""

import pytest

from tests.frozen.provider import Box, Cloud, frozen_machine
from trueup.app import orphans
from trueup.app.serving.once import Asking, KeyReused
from trueup.app.settings import Settings, surroundings

RULES = orphans.Permission(grace=0, cap=10, overruled=True)


class Killed(BaseException):
    pass


def kill(_):
    raise Killed


def test_the_repeat_answers_for_what_the_first_had_deleted(tmp_path):
    with frozen_machine(tmp_path, Cloud()), surroundings(Settings()) as around:
        ids = {Box.cloud.add(around.store.id, f"{n:032}", "lost") for n in range(2)}
        keys = orphans.survey(around, False, RULES, None).chosen
        kept = Box.cloud.add(around.store.id, "f" * 32, "lost later")

        def delete(request, tell):
            return orphans.delete_once(around, Asking("ann", "k", request), keys, RULES, None, tell)

        with pytest.raises(Killed):
            delete("request", kill)
        assert ids - Box.cloud.boxes.keys()
        with pytest.raises(KeyReused):
            delete("another", kill)
        swept = delete("request", lambda _: None)
        assert sorted(each.id for each in swept.deleted) == sorted(ids)
        assert delete("request", kill) == swept
        assert list(Box.cloud.boxes) == [kept]
