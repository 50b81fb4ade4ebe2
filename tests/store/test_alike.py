"""Names sort alike, and numbers are as wide, on both databases."""

from contextlib import closing

from trueup.store import Store, pages, schema


def test_names_sort_by_bytes_whatever_the_locale_and_numbers_have_64_bits(postgres, tmp_path):
    postgres.execute(
        "CREATE DATABASE store_en LOCALE_PROVIDER icu ICU_LOCALE 'en' TEMPLATE template0"
    )
    names = ["B", "a", "a-c", "a.b", "a_a", "é"]
    with closing(Store.open(tmp_path, postgres.url("store_en"))) as store, store.write() as writing:
        rows = [{"stack": "app", "name": name, "seq": 1, "body": "{}"} for name in names]
        writing.upsert(schema.resources, rows)
        assert pages.resource_names(writing, "app", "", 10) == names
        assert writing.run("app", 2**40) is None
