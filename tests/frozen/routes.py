"""The HTTP API's routes with their requests and replies, a line for each fact."""

import json
import re
from types import SimpleNamespace

from trueup.server.api import problems
from trueup.server.api.app import build


def facts():
    document = build(SimpleNamespace(around=None)).openapi()
    sent = []
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route, parameters = f"{method.upper()} {path}", operation.get("parameters", ())
            needed = [p["name"] for p in parameters if p["required"] and p["in"] != "path"]
            body = operation.get("requestBody", {})
            needed += ["a body"] * body.get("required", False)
            yield f"{route}: is {operation['operationId']}"
            yield f"{route}: needs {', '.join(needed) or 'nothing'}"
            for each in parameters:
                yield f"{route}: {each['in']} {each['name']} is {_shape(each['schema'])}"
            for media, content in body.get("content", {}).items():
                sent.append(content)
                yield f"{route}: takes {_shape(content['schema'])} as {media}"
            for status, reply in operation["responses"].items():
                for media, content in reply.get("content", {}).items():
                    if status != "5XX":
                        yield f"{route}: gives {status} {_shape(content['schema'])} as {media}"
    schemas = document["components"]["schemas"]
    requests = _reached(sent, schemas)
    for name, schema in schemas.items():
        if name in requests and "properties" in schema:
            yield f"{name}: needs {', '.join(sorted(schema.get('required', ()))) or 'nothing'}"
        for key, value in schema.get("properties", {}).items():
            yield f"{name}.{key}: {_shape(value, defaults=name in requests)}"
        yield from (f"{name}: may be {value}" for value in schema.get("enum", ()))
    for _, status, code in problems._KINDS:
        yield f"a problem may be {status} {code}"


def _reached(parts, schemas):
    found, queue = set(), [parts]
    while queue:
        names = set(re.findall(r'#/components/schemas/([^"]+)', json.dumps(queue.pop()))) - found
        found |= names
        queue += (schemas[each] for each in names)
    return found


def _shape(schema, *, defaults=True):
    if schema is True:
        return "anything"
    if defaults and "default" in schema:
        return f"{_shape(schema, defaults=False)}, by default {json.dumps(schema['default'])}"
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(map(_shape, choices))
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else ()):
        return " or ".join(map(json.dumps, values))
    if "items" in schema:
        return f"[{_shape(schema['items'])}]"
    if "prefixItems" in schema:
        return f"[{', '.join(map(_shape, schema['prefixItems']))}]"
    if "additionalProperties" in schema:
        return f"{{{_shape(schema['additionalProperties'])}}}"
    return schema.get("type", "anything")
