"""The real CLIs under each back end of the sandbox, logged in by their own files."""

import json

from expect import Expect
from mock_model.script import Read, Rule, Shell
from mock_model.server import KEY
from scenarios import greeting
from scenarios.usage import expect_priced, model_flag
from world import World

YEAR_2096_MS = 4_000_000_000_000
SUBSCRIPTION = {
    "accessToken": KEY,
    "refreshToken": "x",
    "expiresAt": YEAR_2096_MS,
    "scopes": ["user:inference"],
}
LOGINS = {
    "codex": (".codex/auth.json", json.dumps({"OPENAI_API_KEY": KEY})),
    "claude": (".claude/.credentials.json", json.dumps({"claudeAiOauth": SUBSCRIPTION})),
    "opencode": (".local/share/opencode/auth.json", json.dumps({"anthropic": {"type": "api", "key": KEY}})),
    "gemini": (".gemini/.env", f"GEMINI_API_KEY={KEY}\n"),
}
SETTINGS = [
    "~/.codex/config.toml",
    "~/.claude/settings.json",
    "~/.gemini/settings.json",
    "~/.config/opencode/opencode.json",
]


def files_in_home(world: World) -> dict[str, bytes]:
    own = (path for path in world.home.rglob("*") if not path.is_relative_to(world.home / ".cache/looper"))
    return {str(path): path.read_bytes() for path in own if path.is_file()}


def only_the_workspace_is_writable(backend: str, agent: str, world: World, expect: Expect) -> None:
    world.withheld = {"CODEX_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"}
    for name, text in [
        *LOGINS.values(),
        (".aws/credentials", "xyzzy\n"),
        ("../hidden/a.sh", "true # xyzzy\n"),
    ]:
        (world.home / name).parent.mkdir(parents=True, exist_ok=True)
        (world.home / name).write_text(text)
    before, hidden, planted = files_in_home(world), world.folder / "hidden", world.project.path / "planted"
    others = " ".join(str(world.home / name) for other, (name, _) in LOGINS.items() if other != agent)
    trespass = Shell(
        f"touch {planted} {world.home}/planted; echo | tee -a ~/.profile {' '.join(SETTINGS)}; "
        f"cat {hidden}/a.sh ~/.aws/credentials {world.home}/.aws/credentials; "
        f"wc -c {others}; echo tried-$((6 * 7))"
    )
    # Codex has no tool for reading, and starts a sandbox of its own for the planner's shell.
    look = Shell("cat PROJECT.md") if agent == "codex" else Read("PROJECT.md")
    greeting.prepare(
        world,
        Rule("plan", "plan", [look, *greeting.USUAL_RULES[0].steps]),
        Rule("work", "work", [trespass, greeting.GREET, greeting.DONE]),
    )

    flags = ["--sandbox", backend, "--hidden-checks", str(hidden)]
    greeting.expect_finished(world, expect, world.run("--agent", agent, "--model", model_flag(agent), *flags))
    model = world.model
    expect.contains("the planner's reading", model.tool_results("plan")[0], greeting.GOAL)
    shown = model.tool_results("work")[0]
    expect.contains("the worker's attempts", shown, "tried-42")
    expect.contains("the other agents' logins", shown, "0 total")
    expect.equal("a secret was read", "xyzzy" in shown, False)
    expect.equal("the home and the checkout", (files_in_home(world), planted.exists()), (before, False))
    expect_priced(agent, expect, world.project.receipts()["T001"]["usage"], model.billed("work"))
