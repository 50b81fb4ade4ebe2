"""Hidden parameters are sealed at rest, and only their own key opens them."""

import pytest
from cryptography.fernet import Fernet

from tests.store.support import SECRET, Shop, sql
from trueup.model.errors import StoreError

PASSWORD = {"password": SECRET}


@pytest.fixture
def sealed(shop):
    return shop.write(secret=True).applied(parameters=PASSWORD)


def test_a_secret_reaches_its_script_and_no_file_of_the_store_or_a_backup(shop, tmp_path):
    shop.write(secret=True, claims=[{"get_param": "password"}]).applied(parameters=PASSWORD)
    # The parameter is kept, so the second apply has to unseal it.
    shop.write(secret=True, size="large").applied()
    assert list(shop.made().values()) == [f"large{SECRET}"]
    files = [shop.back_up(tmp_path / "backup.db"), *shop.local.rglob("*")]
    assert [path for path in files if path.is_file() and SECRET.encode() in path.read_bytes()] == []
    assert (shop.local / "key").stat().st_mode & 0o077 == 0


def test_a_store_without_secrets_has_no_key_to_lose(shop):
    assert not (shop.applied().local / "key").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "key .* cannot be read.*TRUEUP_KEY_FILE"),
        (Fernet.generate_key(), "is not the key.*TRUEUP_KEY_FILE"),
        (b"", "is not a key"),
    ],
    ids=["missing", "wrong", "empty"],
)
def test_without_its_key_nothing_runs_and_with_it_back_all_is_well(content, message, sealed):
    key, ran = sealed.local / "key", sealed.ran()
    right = key.read_bytes()
    key.unlink()
    if content is not None:
        key.write_bytes(content)
    for command in (lambda: sealed.apply(parameters=PASSWORD), sealed.destroy, sealed.status):
        with pytest.raises(StoreError, match=message):
            command()
    assert sealed.ran() == ran
    assert key.exists() == (content is not None)

    key.write_bytes(right)
    assert sealed.destroy().ok


def test_a_second_key_never_seals_a_part_of_the_store(sealed, tmp_path):
    (sealed.local / "key").write_bytes(Fernet.generate_key())
    other = Shop(tmp_path / "other", sealed.state, "other").write(secret=True)
    with pytest.raises(StoreError, match="is not the key"):
        other.apply(parameters=PASSWORD)
    assert other.ran() == []
    assert other.write().apply().ok


def test_the_key_can_be_kept_elsewhere(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("TRUEUP_KEY_FILE", str(tmp_path / "vault.key"))
    shop.write(secret=True).applied(parameters=PASSWORD)
    assert not (shop.local / "key").exists()
    monkeypatch.setenv("TRUEUP_KEY_FILE", str((tmp_path / "vault.key").rename(tmp_path / "moved")))
    assert shop.destroy().ok


def test_a_key_that_cannot_be_written_stops_the_apply(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("TRUEUP_KEY_FILE", str(tmp_path / "no such folder" / "key"))
    with pytest.raises(StoreError, match="cannot write the key"):
        shop.write(secret=True).apply(parameters=PASSWORD)
    assert shop.ran() == []


@pytest.mark.sqlite_only
def test_a_damaged_sealed_row_is_not_blamed_on_the_key(sealed):
    sql(sealed.database, "UPDATE incarnations SET body = substr(body, 1, 200)")
    with pytest.raises(StoreError, match="is damaged"):
        sealed.apply()
