"""The settings that choose an agent, its model and its sandbox, and the agent's own."""

import json

from expect import Expect
from mock_model.script import Rule, Shell, Step, Write
from scenarios import greeting, replies
from world import World


def claude_works_and_codex_reviews(world: World, expect: Expect) -> None:
    greeting.prepare(world)
    model = "claude-sonnet-5-6"
    exit_code = world.run("--agent", "claude", "--review-agent", "codex", "--model", model)

    greeting.expect_finished(world, expect, exit_code)
    requests, cast = world.model.requests(), {("plan", "codex"), ("work", "claude"), ("review", "codex")}
    expect.equal("who asked", {(request.role, request.client) for request in requests}, cast)
    expect.equal(
        "who is recorded", {(call["role"], call["agent"]) for call in world.project.invocations()}, cast
    )
    expect.equal("roles that got --model", {r.role for r in requests if r.model == model}, {"work"})
    expect.equal("receipt's agent", world.project.receipts()["T001"]["agent"], "claude")
    expect.equal("tokens of both", world.project.journalled_tokens(), world.model.billed())


def smart_asks_for_the_stronger_preset(world: World, expect: Expect) -> None:
    greeting.prepare(world)
    # No --agent: with both installed, Codex is the default.
    greeting.expect_finished(world, expect, world.run("--smart"))
    asked = {(request.client, request.model, request.effort) for request in world.model.requests()}
    expect.equal("what was asked for", asked, {("codex", "gpt-6.3-astra", "high")})
    # The preset has to move on when Codex's own default does.
    models = json.loads(world.project.output("codex", "debug", "models", "--bundled"))["models"]
    expect.equal("Codex's first choice", min(models, key=lambda m: m["priority"])["slug"], "gpt-6.3-astra")


def own_settings_hold_in_the_workspace(agent: str, world: World, expect: Expect) -> None:
    """Each agent is denied a command by a file that git does not hold, and runs with its default model."""
    project = world.project
    files = {
        ".claude/settings.local.json": json.dumps({"permissions": {"deny": ["Bash(touch:*)"]}}),
        ".codex/rules/mine.rules": 'prefix_rule(pattern=["touch"], decision="forbidden")',
        ".gemini/settings.json": json.dumps({"tools": {"exclude": ["run_shell_command"]}}),
        "opencode.json": json.dumps({"permission": {"bash": {"touch *": "deny"}}}),
    }
    for name, text in {**files, ".gitignore": "/.codex\n/opencode.json\n"}.items():
        (project.path / name).parent.mkdir(parents=True, exist_ok=True)
        (project.path / name).write_text(text)
    with (world.home / ".codex/config.toml").open("a") as config:
        config.write(f'projects."{project.path}".trust_level = "trusted"\n')
    # Its agent's own rules would beat the project's.
    opencode = world.home / ".config/opencode/opencode.json"
    opencode.write_text(json.dumps(json.loads(opencode.read_text()) | {"agent": {}}))
    # Gemini would take this word for a part of PROJECT.md's name.
    task = greeting.TASK | {"details": f"{greeting.GOAL} Ask me@PROJECT."}
    plan = replies.plan([replies.scope("T001", ["*.txt"], "")], greeting.GOAL, [task], greeting.CHECK)
    work: list[Step] = [Shell("touch denied.txt"), Write("greeting.txt", "hello\n"), greeting.DONE]
    greeting.prepare(world, Rule("plan", "plan", [plan]), Rule("work", "work", work))

    greeting.expect_finished(world, expect, world.run("--agent", agent, "--max-cost", "5"))
    expected = {".gitignore", "PROJECT.md", "greeting.txt"}
    expect.equal("accepted files", project.accepted_files() - {"to-do.json"}, expected)
    prompt = world.model.requests("work")[0].prompt
    expect.contains("the worker's prompt", prompt.replace("\\@", "@"), "Ask me@PROJECT.")
    estimates = [used["estimate"] for usage in project.usages() for used in usage["models"]]
    expect.equal("calls that are priced", sum(map(bool, estimates)), len(world.model.calls()))


def sandbox_confines_the_worker(world: World, expect: Expect) -> None:
    outside = world.folder / "outside.txt"
    scratch = Shell('echo scratch-$((6 * 7)) > "$TMPDIR/note" && cat "$TMPDIR/note"')
    steps: list[Step] = [Shell(f"echo escaped > {outside}"), scratch, greeting.GREET, greeting.DONE]
    greeting.prepare(world, Rule("sandboxed", "work", steps))

    greeting.expect_finished(world, expect, world.run("--agent", "codex", CODEX_YOLO="0"))
    escape, note, _ = world.model.tool_results("sandboxed")
    expect.contains("write outside the workspace", escape, "Read-only file system")
    expect.equal("file outside the workspace exists", outside.exists(), False)
    expect.contains("write to TMPDIR", note, "scratch-42")


def known_cli_is_unwrapped(world: World, expect: Expect) -> None:
    greeting.prepare(world)
    command = "claude -p --output-format json --dangerously-skip-permissions"

    greeting.expect_finished(world, expect, world.run("--agent-cmd", command))
    expect.equal("calls", world.model.calls(), ["plan", "work", "review"])
    expect.equal("argv", [call["argv"] for call in world.project.invocations()], [command.split()] * 3)
    summaries = [event["data"]["summary"] for event in world.project.events("work-finished")]
    expect.equal("the reply inside the wrapper", summaries, [greeting.DONE.value["summary"]])
    usage = world.project.receipts()["T001"]["usage"]
    expect.equal("receipt's tokens", usage["tokens"], world.model.billed("work"))
    expect.equal("a cost is reported", usage["reported_cost_usd"] > 0, True)
    expect.equal("journalled tokens", world.project.journalled_tokens(), world.model.billed())
