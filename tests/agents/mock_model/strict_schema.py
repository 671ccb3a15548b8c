"""The rules that OpenAI holds a `strict` output schema to. Codex passes any schema on unchecked."""

from collections.abc import Iterator

from mock_model.script import Json

# `$schema` is on the list for Claude Code, which refuses the current draft's.
FORBIDDEN = ("$schema", "allOf", "oneOf", "not", "if")
MAX_DEPTH = 10
MAX_PROPERTIES = 5000


def violations(schema: Json) -> list[str]:
    found = []
    if schema.get("type") != "object" or "anyOf" in schema:
        found.append("the root is not a plain object")
    nodes = list(walk(schema, "root", 1))
    if sum(len(node.get("properties", {})) for node, _, _ in nodes) > MAX_PROPERTIES:
        found.append("there are too many properties")
    for node, path, depth in nodes:
        found += [f"{path} uses {keyword}" for keyword in FORBIDDEN if keyword in node]
        if depth > MAX_DEPTH:
            found.append(f"{path} is nested too deeply")
        if "properties" in node or "object" in node.get("type", ""):
            if node.get("additionalProperties") is not False:
                found.append(f"{path} allows other properties")
            if set(node.get("required", [])) != set(node.get("properties", {})):
                found.append(f"{path} does not require exactly its properties")
    return found


def walk(node: Json, path: str, depth: int) -> Iterator[tuple[Json, str, int]]:
    yield node, path, depth
    for group in ("properties", "$defs", "definitions"):
        for name, child in node.get(group, {}).items():
            yield from walk(child, f"{path}.{name}", depth + 1)
    for child in node.get("anyOf", []):
        yield from walk(child, path, depth)
    if "items" in node:
        yield from walk(node["items"], f"{path}[]", depth + 1)
