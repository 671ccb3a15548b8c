"""Replies with every field filled in, as a strict schema makes a model do."""

from collections.abc import Sequence

from mock_model.script import Json, Reply


def task(task_id: str, title: str, details: str, depends_on: Sequence[str] = ()) -> Json:
    unused: Json = {"priority": None, "steps": [], "files": [], "tags": []}
    return {"id": task_id, "title": title, "details": details, "depends_on": list(depends_on), **unused}


def scope(task_id: str, writes: list[str], verify: str) -> Json:
    return {"task_id": task_id, "writes": writes, "resources": [], "verify": verify, "only_after": None}


def plan(scopes: list[Json], goal: str = "", tasks: Sequence[Json] = (), verify: str = "") -> Reply:
    backlog = {"goal": goal, "source_files": ["PROJECT.md"] if tasks else [], "tasks": list(tasks)}
    commands = {"setup": "", "format": "", "verify": verify}
    return Reply({**backlog, **commands, "cache": [], "test_paths": [], "scopes": scopes})


def done(summary: str) -> Reply:
    unused: Json = {"decisions": [], "blockers": [], "unblock_when": "", "follow_ups": []}
    return Reply({"status": "done", "summary": summary, "commit_message": "", **unused})


def retry(cause: str, advice: str) -> Reply:
    unused = {"unblock_when": "", "setup": "", "verify": "", "task_id": "", "not_requirements": []}
    return Reply({"verdict": "retry", "cause": cause, "advice": advice, **unused})


def finding(key: str, title: str, details: str, evidence: str) -> Json:
    unused: Json = {"existing_task_id": "", "depends_on": []}
    return {"key": key, "title": title, "details": details, "evidence": evidence, "owner": "agent", **unused}


def review(summary: str, *findings: Json) -> Reply:
    return Reply({"complete": not findings, "summary": summary, "findings": list(findings), "criteria": []})
