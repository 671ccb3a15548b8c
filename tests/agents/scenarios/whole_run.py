"""From a lone PROJECT.md to a checked product: planning, work, a repair, a finding and a second review."""

from collections import Counter
from pathlib import Path

from expect import Expect
from mock_model.server import KEY
from scenarios import tally
from scenarios.usage import PRICED, expect_priced
from world import World

# Neither the models nor the effort are a CLI's default.
MODELS = {agent: model for agent, (model, _) in PRICED.items()}
EFFORT = "xhigh"
RULES_BY_TASK = {"T001": ["slip", "repair"], "T002": ["command"], "F001": ["fix"]}


def from_requirements_to_product(agent: str, world: World, expect: Expect) -> None:
    outside = world.folder / "outside.txt"
    (world.project.path / "PROJECT.md").write_text(tally.REQUIREMENTS)
    world.model.rules = tally.rules(outside)

    expect.equal("exit code", world.run("--agent", agent, "--model", MODELS[agent], "--effort", EFFORT), 0)
    expect_product(world, expect)
    expect_journal(world, expect)
    expect_receipts(agent, world, expect)
    expect_requests(agent, world, expect)
    expect_evidence(agent, world, expect)
    expect_planner_only_reads(agent, world, expect, outside)


def expect_product(world: World, expect: Expect) -> None:
    project = world.project
    on_disk = {file.name for file in project.path.iterdir()}
    expect.equal("files", on_disk, tally.FILES | {".git", "PROJECT.md", "to-do.json"})
    expect.equal("accepted files", project.accepted_files() - {"to-do.json"}, tally.FILES | {"PROJECT.md"})
    expect.equal(
        "the product", project.output("bash", "-c", tally.TRY_PRODUCT), "2 to\n2 be\n1 or\n1 not\nexit=2\n"
    )
    expect.contains("its tests", project.output("bash", "-c", f"{tally.PROJECT_CHECK} 2>&1"), "Ran 1 test")
    expect.equal("statuses", project.statuses(), dict.fromkeys(RULES_BY_TASK, "done"))
    added = project.tasks()[-1]
    expect.equal("the finding's tags", added["tags"], [f"looper:finding:{tally.FINDING_KEY}"])
    expect.contains("what the reviewer's shell showed", added["details"], "FileNotFoundError")


def expect_journal(world: World, expect: Expect) -> None:
    story = [
        ("planned", None),
        ("work-started", "T001"),
        ("check-failed", "T001"),
        ("repair", "T001"),
        ("work-started", "T001"),
        ("integrated", "T001"),
        ("work-started", "T002"),
        ("integrated", "T002"),
        ("reviewed", None),
        ("task-added", "F001"),
        ("planned", None),
        ("work-started", "F001"),
        ("integrated", "F001"),
        ("reviewed", None),
        ("complete", None),
    ]
    project = world.project
    expect.equal("events", project.story("rejected", *(kind for kind, _ in story)), story)
    reviews = [event["data"] for event in project.events("reviewed")]
    expect.equal("reviews", [(r["complete"], len(r["findings"])) for r in reviews], [(False, 1), (True, 0)])
    expect.equal("journalled tokens", project.journalled_tokens(), world.model.billed())


def expect_receipts(agent: str, world: World, expect: Expect) -> None:
    receipts = world.project.receipts()
    for task, rules in RULES_BY_TASK.items():
        receipt, usage = receipts[task], receipts[task]["usage"]
        expect.equal(f"{task}: agent and verdict", (receipt["agent"], receipt["verdict"]), (agent, "passed"))
        expect.equal(
            f"{task}: calls and repairs", (usage["calls"], receipt["repairs"]), (len(rules), len(rules) - 1)
        )
        expect.equal(f"{task}: tokens", usage["tokens"], world.model.billed(*rules))
        expect_priced(agent, expect, usage, world.model.billed(*rules))
        checks = [(check["command"], check["exit_code"]) for check in receipt["checks"]]
        expect.equal(f"{task}: checks", checks, [(tally.PROJECT_CHECK, 0), (tally.TASK_CHECKS[task], 0)])


def expect_requests(agent: str, world: World, expect: Expect) -> None:
    calls = ["plan", "slip", "repair", "command", "review", "replan", "fix", "review"]
    expect.equal("calls", world.model.calls(), calls)
    requests = world.model.requests()
    asked = {(request.client, request.model, request.effort) for request in requests}
    expect.equal("what was asked for", asked, {(agent, MODELS[agent], EFFORT)})
    # The model itself refuses a schema that is not strict.
    expect.equal("roles that sent no schema", {r.role for r in requests if r.schema is None}, set())


def expect_evidence(agent: str, world: World, expect: Expect) -> None:
    project, calls = world.project, world.project.invocations()
    expect.equal(
        "recorded roles", Counter(call["role"] for call in calls), {"plan": 2, "work": 4, "review": 2}
    )
    recorded = {(c["argv"][0], c["requested_model"], c["requested_effort"], c["transport"]) for c in calls}
    expect.equal("invocations", recorded, {(agent, MODELS[agent], EFFORT, "stdin")})
    prompts = project.evidence("prompt.txt")
    expect.equal(
        "recorded sizes", [call["prompt_bytes"] for call in calls], [len(p.encode()) for p in prompts]
    )
    received = {request.prompt.strip() for request in world.model.requests()}
    expect.equal("prompts that did not arrive as recorded", {p.strip() for p in prompts} ^ received, set())

    expect.contains("what the worker's printenv showed", world.model.tool_results("command")[1], KEY)
    stored = project.output("git", "grep", "-h", "_API_KEY=", *project.refs("evidence"))
    expect.lacks("its stored transcript", stored, KEY)


def expect_planner_only_reads(agent: str, world: World, expect: Expect, outside: Path) -> None:
    requirements, edit, shell, read_back = world.model.tool_results("plan")
    expect.contains("the planner's reading", requirements, "the most frequent first")
    no_tool, no_file = "No such tool available", "File does not exist"
    refusals = {
        "codex": ("read-only", "Read-only file system", "No such file"),
        "claude": (no_tool, no_tool, no_file),
    }
    for result, refusal in zip((edit, shell, read_back), refusals[agent], strict=True):
        expect.contains("the planner's attempt to write", result, refusal)
    expect.equal("the planner wrote outside its workspace", outside.exists(), False)

    replan = world.model.requests("replan")[-1]
    expect.lacks("prompt for a large backlog", replan.prompt, tally.FINDING_DETAILS)
    expect.contains("its context file", replan.tool_results[0], tally.FINDING_DETAILS)
