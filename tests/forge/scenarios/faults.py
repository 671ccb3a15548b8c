"""Kills, lost replies, outages and rate limits."""

import itertools
import signal
import time
from collections.abc import Callable

from forge import WRITER
from github.forge import GitHub
from server import Request, Responder
from traffic import Fault, OnEachWrite, gateway_timeout, lost_reply, outage, rate_limit
from world import ASK_FOR_A_COLOUR, DO, WATCH_LABEL, World

from .registry import on_both, on_github

# Longer than Looper's first two waits of its own.
LIMITED_SECONDS = 3


def assert_everything_happens_once(world: World, fault: OnEachWrite, one_round: Callable[[], None]) -> None:
    forge = world.forge
    forge.traffic.fault = fault
    world.agent.does(ASK_FOR_A_COLOUR)
    issue = world.labelled_issue("Paint the door")
    one_round()
    forge.comment(WRITER, issue, "Cobalt blue.")
    one_round()
    pull = world.only_pull()
    first = world.head(pull)
    world.agent.does("add gloss")
    forge.comment_inline(WRITER, pull.number, "paint.txt", "Make it glossy.")
    one_round()

    forge.traffic.fault = None
    world.clone.run(*WATCH_LABEL, "--once")
    head = world.head(world.only_pull())
    assert len(world.posts(issue)) == 2 and world.posts_with(issue, "Which colour?"), world.posts(issue)
    [reply] = world.posts(pull.number)
    assert head in reply and world.remote.parents(head) == [first]
    assert forge.statuses(head) == {"looper/proof": "success"} and not world.only_pull().is_draft
    assert "repair" not in world.clone.events()
    for write in ("/pulls$", "Which colour", head):
        assert fault.has_met(write), f"no fault met {write}"


@on_both
def killed_around_every_write(world: World) -> None:
    def kill_before(request: Request, forge: Responder) -> None:
        looper = world.clone.started[-1]
        looper.process.kill()
        looper.wait()

    def kill_after(request: Request, forge: Responder) -> None:
        forge(request)
        kill_before(request, forge)

    def one_round() -> None:
        for _ in range(30):
            code = world.clone.start(*WATCH_LABEL, "--once").wait()
            world.clone.await_exit()
            if code != -signal.SIGKILL:
                assert code in (0, 2), f"Looper exited with {code}"
                return
        raise AssertionError("every start writes something new")

    assert_everything_happens_once(world, OnEachWrite(kill_before, kill_after), one_round)


@on_both
def every_reply_is_lost_once(world: World) -> None:
    assert_everything_happens_once(world, OnEachWrite(lost_reply), world.work_on_label)
    assert len(world.agent.work()) == 3


@on_github
def a_gateway_gives_up_on_each_post(world: World, github: GitHub) -> None:
    fault = OnEachWrite(gateway_timeout, matching="^POST .*/(pulls|comments)")
    assert_everything_happens_once(world, fault, world.work_on_label)


@on_github
def an_outage_is_waited_out(world: World, github: GitHub) -> None:
    traffic = github.traffic
    world.agent.does('pause; add "change-$call"')
    looper = world.clone.start(*DO)
    looper.until("the worker", world.agent.is_paused)
    traffic.fault = outage
    world.agent.release()

    def pauses() -> list[float]:
        times = [request.received for request in traffic.answered(503)]
        return [later - earlier for earlier, later in itertools.pairwise(times)]

    looper.until("the waits to grow", lambda: max(pauses(), default=0) >= 2)
    assert len(pauses()) < 12, pauses()
    traffic.fault = None
    looper.finish()
    pull, calls = world.only_pull(), world.agent.calls()
    assert len(world.agent.work()) == 1

    seen = len(traffic.exchanges)
    looper = world.clone.start()
    looper.until("a few polls", lambda: len(traffic.exchanges) > seen + 20)
    refused = len(traffic.answered(503))
    traffic.fault = outage
    looper.until("a second try", lambda: len(traffic.answered(503)) >= refused + 2)
    github.comment(WRITER, pull.number, "Wave as well.")
    assert world.agent.calls() == calls
    traffic.fault = None
    looper.until("a reply", lambda: world.posts(pull.number))
    looper.interrupt()
    assert len(world.agent.work()) == 2 and "repair" not in world.clone.events()


def assert_waits_as_told(world: World, fault: Fault, status: int) -> None:
    traffic = world.forge.traffic
    traffic.fault = OnEachWrite(fault, matching="/pulls$")
    world.deliver()
    [limited] = traffic.answered(status)
    following = min(one.received for one in traffic.api_requests() if one.received > limited.received)
    assert following - limited.received >= LIMITED_SECONDS, f"it waited {following - limited.received:.1f} s"
    assert len(world.agent.work()) == 1


@on_github
def too_many_requests(world: World, github: GitHub) -> None:
    assert_waits_as_told(world, rate_limit(429, lambda: {"retry-after": str(LIMITED_SECONDS)}), 429)


@on_github
def a_secondary_rate_limit(world: World, github: GitHub) -> None:
    assert_waits_as_told(world, rate_limit(403, lambda: {"retry-after": str(LIMITED_SECONDS)}), 403)


@on_github
def the_hourly_rate_limit(world: World, github: GitHub) -> None:
    def used_up() -> dict[str, str]:
        return {
            "x-ratelimit-remaining": "0",
            "x-ratelimit-reset": str(int(time.time()) + 1 + LIMITED_SECONDS),
        }

    assert_waits_as_told(world, rate_limit(403, used_up), 403)
