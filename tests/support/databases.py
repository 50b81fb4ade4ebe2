"""Runs the tests of the store and the engine on PostgreSQL as well as on SQLite."""

import pytest

from tests.support.sampling import sampled

# Those of their tests that are marked `sqlite_only` are about SQLite's own behaviour.
_ON_BOTH = (
    "tests/daemon/test_daemon.py",
    "tests/daemon/test_pruning.py",
    "tests/daemon/test_status.py",
    "tests/groups/test_rollouts.py",
    "tests/healing/",
    "tests/pools/test_reuse.py",
    "tests/pools/test_tickets.py",
    "tests/stacks/",
    "tests/store/test_backups.py",
    "tests/store/test_secrets.py",
)
_READS_THE_FOLDER = {"test_a_hidden_parameter_is_nowhere_in_the_state_or_in_what_is_shown"}
# Without `--sweep`, only these run on PostgreSQL.
_SAMPLE = {
    "test_a_backup_made_in_mid_run_resumes_that_run",
    "test_a_second_key_never_seals_a_part_of_the_store",
    "test_a_wait_ends_when_its_ticket_expires",
    "test_the_files_of_a_deleted_object_go_after_a_day_and_a_live_ones_stay",
}


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    sqlite_only = test.get_closest_marker("sqlite_only") or test.originalname in _READS_THE_FOLDER
    if test.nodeid.startswith(_ON_BOTH) and not sqlite_only:
        both = ["sqlite", "postgresql"]
        plain = both if test.originalname in _SAMPLE else both[:1]
        metafunc.parametrize("own_state", sampled(both, plain), indirect=True)


@pytest.fixture(autouse=True)
def own_state(request, tmp_path, monkeypatch):
    """The test's store: a folder, or a URL."""
    state = tmp_path / "state"
    if getattr(request, "param", None) == "postgresql":
        state = request.getfixturevalue("postgres").new_database()
    monkeypatch.setenv("TRUEUP_STATE", str(state))
    return state
