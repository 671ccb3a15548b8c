"""The settings that choose an agent, its model and its sandbox."""

from expect import Expect
from mock_model.script import Rule, Shell, Step
from scenarios import greeting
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
    expect.equal("what was asked for", asked, {("codex", "gpt-6-astra", "high")})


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
