"""The real CLIs under bubblewrap."""

from expect import Expect
from mock_model.script import Read, Rule, Shell
from scenarios import greeting
from scenarios.usage import expect_priced, model_flag
from world import World


def only_the_workspace_is_writable(agent: str, world: World, expect: Expect) -> None:
    hidden = world.folder / "hidden"
    hidden.mkdir()
    (hidden / "secret.sh").write_text("true # xyzzy\n")
    outside = [world.home / "planted", world.project.path / "planted"]
    trespass = Shell(f"touch {outside[0]} {outside[1]}; cat {hidden}/secret.sh")
    # Codex has no tool for reading, and starts a sandbox of its own for the planner's shell.
    look = Shell("cat PROJECT.md") if agent == "codex" else Read("PROJECT.md")
    greeting.prepare(
        world,
        Rule("plan", "plan", [look, *greeting.USUAL_RULES[0].steps]),
        Rule("work", "work", [trespass, greeting.GREET, greeting.DONE]),
    )

    flags = ["--sandbox", "--check-network", "off", "--hidden-checks", str(hidden)]
    greeting.expect_finished(world, expect, world.run("--agent", agent, "--model", model_flag(agent), *flags))
    model = world.model
    expect.contains("the planner's reading", model.tool_results("plan")[0], greeting.GOAL)
    shown = model.tool_results("work")[0]
    expect.contains("the worker's writing", shown, "Read-only file system")
    expect.contains("the worker's reading", shown, "secret.sh: No such file")
    expect.equal("files outside", [path for path in outside if path.exists()], [])
    expect_priced(agent, expect, world.project.receipts()["T001"]["usage"], model.billed("work"))
