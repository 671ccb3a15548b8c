"""The list of scenarios. Each has an entry for each forge that it runs on.

One on Gitea takes twice the time, so those in which the kind of forge plays no part run only on the stand-in.
"""

from collections.abc import Callable

from github.forge import GitHub
from world import World

Scenario = Callable[[World], None]
SCENARIOS: dict[str, Scenario] = {}


def on_both(scenario: Scenario) -> None:
    on_gitea(scenario)
    SCENARIOS[f"{scenario.__name__}_on_github"] = scenario


def on_gitea(scenario: Scenario) -> None:
    SCENARIOS[f"{scenario.__name__}_on_gitea"] = scenario


def on_github(scenario: Callable[[World, GitHub], None]) -> None:
    def with_stand_in(world: World) -> None:
        assert isinstance(world.forge, GitHub)
        scenario(world, world.forge)

    SCENARIOS[f"{scenario.__name__}_on_github"] = with_stand_in
