"""Scheduled jobs, and what else Looper asks of a CLI besides one fresh call."""

import json

from expect import Expect
from mock_model.script import OPENINGS, Rule
from scenarios import replies
from world import World


def add_schedule(world: World, prompt: str, *flags: str) -> None:
    world.model.rules = [Rule("work", "work", [replies.done("Nothing to do.")])]
    job = ("--idle", "--verify", "true", "--prompt", prompt)
    world.project.output("looper", "schedule", "add", *job, *flags)


def conversation_is_resumed(agent: str, world: World, expect: Expect) -> None:
    add_schedule(world, "continue", "--keep-context")
    expect.equal("exit code", world.run("--agent", agent), 0)

    last = world.model.requests()[-1]
    prompts = [text for text in last.user_texts if text.startswith(OPENINGS["work"])]
    expect.equal("prompts in the second call", len(prompts), 2)
    expect.equal("tokens, each counted once", world.project.journalled_tokens(), world.model.billed())


def slash_command_is_run(world: World, expect: Expect) -> None:
    command = world.project.path / ".claude/commands/tidy.md"
    command.parent.mkdir(parents=True)
    command.write_text(f"{OPENINGS['work']}, and this is the project's own command. $ARGUMENTS\n")
    add_schedule(world, "/tidy the kitchen", "--max-runs", "1")
    expect.equal("exit code", world.run("--agent", "claude"), 0)
    expect.contains("the prompt", world.model.requests()[0].prompt, "own command. the kitchen")


def skills_are_found_and_doctor_is_content(agent: str, world: World, expect: Expect) -> None:
    world.project.output("looper", "skills", "install")
    add_schedule(world, "continue", "--max-runs", "1")
    expect.equal("exit code", world.run("--agent", agent), 0)
    expect.contains("the first request", world.model.log.read_text(), "looper-diagnose")
    checkup = json.loads(world.project.output("looper", "doctor", "--json", "--agent", agent))
    expect.equal("the doctor's findings", checkup["findings"], [])
