"""Holds requests and replies against GitHub's published OpenAPI description."""

import json
import re
from functools import cache
from typing import Any

import jsonschema_rs  # type: ignore[import-not-found]

from server import Json, Reply, Request
from stage import OPENAPI

DESCRIPTION: Json = json.loads(OPENAPI.read_text())
# GitHub documents these for the whole API, and lists them for only some of its endpoints.
GENERAL_ERRORS = {401, 403, 404, 422}
PLACEHOLDERS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
FORMATTED = {"uri": "http://localhost/unused", "date-time": "2020-01-01T00:00:00Z"}


class InvalidError(Exception):
    pass


def resolved(node: Json) -> Json:
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return resolved(DESCRIPTION["components"][kind][name])


def as_json_schema(node: Json) -> Json:
    """With references put in place, and OpenAPI's `nullable` spelled out."""
    schema = dict(resolved(node))
    if "properties" in schema:
        schema["properties"] = {name: as_json_schema(one) for name, one in schema["properties"].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = as_json_schema(schema[key])
    for key in {"allOf", "anyOf", "oneOf"} & set(schema):
        schema[key] = [as_json_schema(one) for one in schema[key]]
    return {"anyOf": [{"type": "null"}, schema]} if schema.get("nullable") else schema


@cache
def validator(schema_text: str) -> Any:  # noqa: ANN401
    return jsonschema_rs.Draft4Validator(as_json_schema(json.loads(schema_text)), validate_formats=True)


def validate(what: str, value: object, schema: Json) -> None:
    for error in validator(json.dumps(schema)).iter_errors(value):
        raise InvalidError(f"{what}, at {error.instance_path}: {error.message[:500]}")


def named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def completed(name: str, /, **given: object) -> Json:
    """An object of the named schema, with placeholders for the required fields that are not given."""
    return filled(resolved(named(name)), given)


def filled(schema: Json, given: Json) -> Json:
    fields = schema.get("properties", {})
    if unknown := set(given) - set(fields):
        raise InvalidError(f"the stand-in made up the fields {unknown}")
    missing = [name for name in schema.get("required", []) if name not in given]
    return {name: placeholder(resolved(fields[name])) for name in missing} | given


def placeholder(schema: Json) -> object:
    if schema.get("nullable"):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    if "oneOf" in schema:
        return placeholder(resolved(schema["oneOf"][0]))
    if "properties" in schema:
        return filled(schema, {})
    return FORMATTED.get(schema.get("format", ""), PLACEHOLDERS[schema["type"]])


class Endpoint:
    def __init__(self, method: str, template: str) -> None:
        self.method, self.operation = method, DESCRIPTION["paths"][template][method.lower()]
        self.pattern = re.compile("/api/v3" + re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template))
        parameters = map(resolved, self.operation.get("parameters", []))
        self.parameters = {(one["in"], one["name"]): resolved(one["schema"]) for one in parameters}

    def match(self, request: Request) -> dict[str, str] | None:
        found = self.pattern.fullmatch(request.path)
        return found.groupdict() if found and request.method == self.method else None

    def check_request(self, request: Request) -> None:
        for place, values in {"path": self.match(request) or {}, "query": request.query}.items():
            for name, text in values.items():
                schema = self.parameters.get((place, name))
                if schema is None:
                    raise InvalidError(f"there is no {place} parameter {name}")
                is_number = schema.get("type") == "integer" and text.isdigit()
                validate(f"the parameter {name}", int(text) if is_number else text, schema)
        if "requestBody" in self.operation:
            schema = resolved(self.operation["requestBody"]["content"]["application/json"]["schema"])
            validate("the body", json.loads(request.body), schema | {"additionalProperties": False})
        elif request.body:
            raise InvalidError("this endpoint takes no body")

    def check_reply(self, reply: Reply) -> None:
        described = self.operation["responses"].get(str(reply.status))
        if described is None and reply.status not in GENERAL_ERRORS:
            raise InvalidError(f"this endpoint never answers {reply.status}")
        content = resolved(described or {}).get("content")
        if content or reply.status in GENERAL_ERRORS:
            schema = content["application/json"]["schema"] if content else named("basic-error")
            validate("the reply", json.loads(reply.body), schema)
