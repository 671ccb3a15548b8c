"""Every scenario by name, the longest first."""

from collections.abc import Callable
from functools import partial

from expect import Expect
from scenarios import (
    acp,
    budget,
    choices,
    confinement,
    nodes,
    proof,
    recovery,
    schedules,
    short_run,
    stops,
    usage,
    whole_run,
)
from world import World

Scenario = Callable[[World, Expect], None]

FOR_EACH_AGENT = {
    "whole-run": whole_run.from_requirements_to_product,
    "diagnose": recovery.repeated_failure_is_diagnosed,
    "task-review": proof.unproven_task_is_reviewed,
    "report": recovery.prose_is_recovered_by_a_report,
    "bad-key": stops.bad_key_costs_no_repair,
    "interrupt": stops.interrupt_keeps_partial_work,
    "budget": budget.endless_worker_is_ended_at_the_limit,
    "keep-context": schedules.conversation_is_resumed,
    "runner": nodes.forwarded_key_is_the_login,
    "skills": schedules.skills_are_found_and_doctor_is_content,
}

FOR_SLOW_STARTERS = {
    "short-run": short_run.plan_work_and_review,
    "bad-key": stops.bad_key_costs_no_repair,
    "interrupt": stops.interrupt_keeps_partial_work,
    "budget": budget.endless_worker_is_ended_at_the_limit,
    "keep-context": schedules.conversation_is_resumed,
}

SCENARIOS: dict[str, Scenario] = {
    **{
        f"{name}-{agent}": partial(scenario, agent)
        for name, scenario in FOR_EACH_AGENT.items()
        for agent in ("codex", "claude")
    },
    **{
        f"{name}-{agent}": partial(scenario, agent)
        for name, scenario in FOR_SLOW_STARTERS.items()
        for agent in ("opencode", "gemini")
    },
    **{
        f"{backend}-{agent}": partial(confinement.only_the_workspace_is_writable, backend, agent)
        for agent in ("opencode", "gemini", "codex", "claude")
        for backend in ("bubblewrap", "landlock")
    },
    **{f"acp-run-{client}": partial(acp.plan_work_and_review, client) for client in acp.AGENTS},
    **{f"acp-bad-key-{client}": partial(acp.bad_key_costs_no_repair, client) for client in acp.AGENTS},
    **{
        f"acp-interrupt-{client}": partial(stops.interrupt_keeps_partial_work, agent)
        for client, agent in acp.AGENTS.items()
    },
    **{
        f"own-settings-{agent}": partial(choices.own_settings_hold_in_the_workspace, agent)
        for agent in ("opencode", "gemini", "codex", "claude")
    },
    "slash-command-claude": schedules.slash_command_is_run,
    "mixed-agents": choices.claude_works_and_codex_reviews,
    "smart-codex": choices.smart_asks_for_the_stronger_preset,
    "sandboxed-codex": choices.sandbox_confines_the_worker,
    "agent-cmd-claude": choices.known_cli_is_unwrapped,
    "session-file-codex": usage.codex_tells_only_its_session_file,
}
