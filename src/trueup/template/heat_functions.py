"""What Heat's functions compute. The kinds of their arguments are checked in `functions`."""

import hashlib
import itertools
import json
import re
from collections.abc import Hashable, Iterable
from typing import Any
from urllib.parse import quote, urlencode, urlunsplit

from trueup.template.limits import VALUE_SIZE, check_search, check_size, size_of
from trueup.template.values import BadValue, dig, kind_of, to_boolean, to_integer, to_text

URL_PARTS = ("scheme", "username", "password", "host", "port", "path", "query", "fragment")
_DIGESTS = sorted(name for name in hashlib.algorithms_guaranteed if "shake" not in name)
# No valid text holds it.
_BLANK = "\ud800"
_MEMBER = re.compile(r"\.member\.([0-9]{1,9})\.(.*)")


def join(delimiter: str, parts: list[str]) -> str:
    check_size(sum(map(len, parts)) + len(delimiter) * len(parts))
    return delimiter.join(parts)


def get_param(value: Any, *path: Any) -> Any:
    return dig(value, list(path), "")


def get_attr(value: Any, *path: Any) -> Any:
    return dig(value, list(path), None)


def of_each(values: list[Any] | None, *path: Any) -> list[Any]:
    return [get_attr(value, *path) for value in values or ()]


def by_index(indexes: list[int], values: list[Any]) -> dict[str, Any]:
    return dict(zip(map(str, indexes), values, strict=False))


def put_index(value: Any, variable: str, index: str) -> Any:
    if isinstance(value, dict):
        return {key: put_index(item, variable, index) for key, item in value.items()}
    if isinstance(value, list):
        return [put_index(item, variable, index) for item in value]
    return value.replace(variable, index) if isinstance(value, str) else value


def list_join(delimiter: str, *lists: list[Any] | None) -> str:
    items = [item for each in lists for item in each or ()]
    for item in items:
        if isinstance(item, int | float):
            raise BadValue(f"cannot join {kind_of(item)} ({{}}); quote it", item)
    return join(delimiter, [_inserted(item) for item in items])


def str_split(delimiter: str, text: str | None, index: Any = None) -> Any:
    if text is None:
        return None
    if not delimiter:
        raise BadValue("the delimiter is empty")
    check_size(text.count(delimiter) * VALUE_SIZE)
    parts = text.split(delimiter)
    if index is None:
        return parts
    if not -len(parts) <= to_integer(index) < len(parts):
        raise BadValue("index {} is out of range; the last is {}", index, len(parts) - 1)
    return parts[to_integer(index)]


def str_replace(template: str, params: dict[str, Any]) -> str:
    return _replace(template, params)[0]


def str_replace_strict(template: str, params: dict[str, Any]) -> str:
    result, unused = _replace(template, params)
    if unused:
        raise BadValue(f"the template does not hold {', '.join(['{}'] * len(unused))}", *unused)
    return result


def str_replace_vstrict(template: str, params: dict[str, Any]) -> str:
    for key, value in params.items():
        if value in (None, "", [], {}):
            raise BadValue("the value for {} is empty", key)
    return str_replace_strict(template, params)


def _replace(template: str, params: dict[str, Any]) -> tuple[str, list[str]]:
    """The result, and the keys that it did not use."""
    if "" in params:
        raise BadValue("a key in params is empty")
    check_search(len(template), len(params))
    # What a key has taken is blanked out, so that no later key is found in it or across it.
    rest, unused, size = template, [], len(template)
    found: list[tuple[int, int, str]] = []
    for key in sorted(params, key=lambda key: (-len(key), key)):
        if not (count := rest.count(key)):
            unused.append(key)
            continue
        value, end = _inserted(params[key]), 0
        size = check_size(size + count * (len(value) + VALUE_SIZE))
        for _ in range(count):
            start = rest.index(key, end)
            found.append((start, end := start + len(key), value))
        rest = rest.replace(key, _BLANK * len(key))
    pieces: list[str] = []
    done = 0
    for start, end, value in sorted(found):
        pieces += (template[done:start], value)
        done = end
    return "".join([*pieces, template[done:]]), unused


def _inserted(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, sort_keys=True)
    return "" if value is None else str(value)


def repeat(for_each: dict[str, Any], template: Any, permutations: Any = True) -> list[Any]:
    if "" in for_each:
        raise BadValue("a key in for_each is empty")
    for key, items in for_each.items():
        if not isinstance(items, list | dict | None):
            raise BadValue(f"{{}} in for_each must be a list or a map, not {kind_of(items)}", key)
    lists = [list(items or ()) for items in for_each.values()]
    rounds: Iterable[tuple[Any, ...]]
    if to_boolean(permutations):
        count, rounds = int(all(lists)), itertools.product(*lists)
        for each in lists:
            count = check_size(count * len(each))
    else:
        lengths = {len(items) for items in for_each.values() if items is not None}
        if len(lengths) > 1:
            raise BadValue("without permutations, the lists in for_each must be equally long")
        count, rounds = max(lengths, default=0), zip(*lists, strict=False)
    filler = _Filler(check_size(count * (size_of(template) + VALUE_SIZE * len(lists))), len(lists))
    check_search(count * size_of(template), len(lists))
    return [filler.fill(template, dict(zip(for_each, row, strict=True))) for row in rounds]


class _Filler:
    """Fills in `repeat`'s placeholders, counting growth before any memory is spent on it."""

    def __init__(self, size: int, placeholders: int) -> None:
        self.size = size
        self.placeholders = placeholders
        self.growth = 0

    def fill(self, template: Any, values: dict[str, Any]) -> Any:
        if isinstance(template, list):
            return [self.fill(item, values) for item in template]
        if isinstance(template, dict):
            return {self.fill(k, values): self.fill(v, values) for k, v in template.items()}
        if isinstance(template, str):
            for key, value in values.items():
                if key in template:
                    text = to_text(value)
                    self.growth += template.count(key) * len(text)
                    check_size(self.size + self.growth)
                    check_search(self.growth, self.placeholders)
                    template = template.replace(key, text)
        return template


def digest(algorithm: str, text: str) -> str:
    if algorithm.lower() not in _DIGESTS:
        raise BadValue(f"unknown algorithm {{}}; use one of {', '.join(_DIGESTS)}", algorithm)
    try:
        data = text.encode("latin-1")
    except UnicodeEncodeError:
        raise BadValue("the text has characters outside Latin-1") from None
    return hashlib.new(algorithm.lower(), data, usedforsecurity=False).hexdigest()


def map_merge(maps: list[Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for item in maps:
        if not isinstance(item, dict | None):
            raise BadValue(f"each item must be a map, not {kind_of(item)}")
        merged |= item or {}
    return merged


def map_replace(source: dict[str, Any] | None, changes: dict[str, Any] | None) -> dict[str, Any]:
    source, changes = source or {}, changes or {}
    for name, change in changes.items():
        if name not in ("keys", "values") or not isinstance(change, dict | None):
            raise BadValue("the replacements are maps under 'keys' and 'values'; {} is not", name)
    keys, values = changes.get("keys") or {}, changes.get("values") or {}
    result = {}
    for old, value in source.items():
        new = old if keys.get(old) is None else to_text(keys[old])
        if new != old and (new in source or new in result):
            raise BadValue("the new key {} collides with another key", new)
        result[new] = values.get(value, value) if isinstance(value, str) else value
    return result


def list_concat(lists: list[Any]) -> list[Any]:
    for item in lists:
        if not isinstance(item, list | None):
            raise BadValue(f"each item must be a list, not {kind_of(item)}")
    return [item for each in lists for item in each or ()]


def list_concat_unique(lists: list[Any]) -> list[Any]:
    first: dict[Hashable, Any] = {}
    for item in list_concat(lists):
        first.setdefault(_hashable(item), item)
    return list(first.values())


def filter_out(values: Any, items: list[Any] | None) -> list[Any] | None:
    if values and items and not isinstance(values, list):
        raise BadValue(f"'values' must be a list, not {kind_of(values)}")
    unwanted = set(map(_hashable, values if items and values else ()))
    return items and [item for item in items if _hashable(item) not in unwanted]


def _hashable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def contains(value: Any, items: list[Any] | str) -> bool:
    if isinstance(items, str) and not isinstance(value, str):
        raise BadValue(f"cannot look for {kind_of(value)} in text")
    return value in items


def make_url(parts: dict[str, Any]) -> str:
    given = {name: value for name, value in parts.items() if value is not None}
    for name in given:
        if name not in URL_PARTS:
            raise BadValue(f"unknown part {{}}; the parts are {', '.join(URL_PARTS)}", name)
    query = given.pop("query", {})
    if not isinstance(query, dict):
        raise BadValue(f"the query must be a map, not {kind_of(query)}")
    text = dict.fromkeys(URL_PARTS, "") | {name: to_text(value) for name, value in given.items()}
    if ":" in text["scheme"]:
        raise BadValue("the scheme must not hold ':'")
    host = quote(text["host"].removeprefix("[").removesuffix("]"), safe=":")
    place = f"[{host}]" if ":" in host else host
    if text["port"]:
        if not 0 < to_integer(text["port"]) < 65536:
            raise BadValue("port {} is not between 1 and 65535", text["port"])
        place += f":{to_integer(text['port'])}"
    user, password = quote(text["username"], safe=""), quote(text["password"], safe="")
    if user or password:
        place = f"{user}:{password}@{place}" if password else f"{user}@{place}"
    pairs = urlencode(query, safe="/")
    return urlunsplit((text["scheme"], place, quote(text["path"]), pairs, quote(text["fragment"])))


def select(index: Any, items: Any) -> Any:
    if items in (None, ""):
        return ""
    if isinstance(items, str):
        try:
            items = json.loads(items)
            json.dumps(items, allow_nan=False)
        except (ValueError, RecursionError):
            raise BadValue("the text to select from is not JSON") from None
    if not isinstance(items, list | dict):
        raise BadValue(f"cannot select from {kind_of(items)}")
    return dig(items, [to_integer(index) if isinstance(items, list) else index], "")


def member_list_to_map(key_field: str, value_field: str, items: list[Any]) -> dict[str, str]:
    members: dict[int, dict[str, str]] = {}
    for item in items:
        name, equals, value = to_text(item).partition("=")
        if not equals:
            raise BadValue("{} is not of the form .member.N.Field=value", item)
        if found := _MEMBER.fullmatch(name):
            members.setdefault(int(found[1]), {})[found[2]] = value
    return {
        member[key_field]: member[value_field]
        for _, member in sorted(members.items())
        if key_field in member and value_field in member
    }
