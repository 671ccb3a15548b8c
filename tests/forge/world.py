"""All that one scenario has: a repository on a forge, clones of it, a colleague and the scripted agent."""

from functools import cached_property
from pathlib import Path

from agent import Agent
from clone import Clone
from forge import LABEL, OWNER, ROBOT, WRITER, Forge, Pull
from repository import Repository

DO = ("do", "Add a farewell", "--deliver", "pr", "--check", "sh check.sh")
WATCH_LABEL = ("--label", LABEL)
ASK_FOR_A_COLOUR = "if was_told 'Cobalt blue'; then add paint; else ask 'Which colour?'; fi"


class World:
    def __init__(self, folder: Path, forge: Forge) -> None:
        self.folder, self.forge, self.remote = folder, forge, forge.repository()
        self.agent = Agent(folder / "records")
        self.clones: list[Clone] = []
        self.colleague = Repository(folder / "colleague")
        self.remote.git("clone", "--no-local", ".", self.colleague.path)

    @cached_property
    def clone(self) -> Clone:
        """The only one, in most scenarios."""
        return self.new_clone()

    def new_clone(self, user: str = ROBOT, owner: str = OWNER) -> Clone:
        self.clones.append(
            Clone(self.folder / f"clone-{len(self.clones) + 1}", self.forge, self.agent, user, owner)
        )
        return self.clones[-1]

    def push_as_colleague(self, branch: str, files: dict[str, str], message: str = "Help out") -> str:
        self.colleague.git("fetch", self.remote.path, branch)
        self.colleague.git("checkout", "--detach", "FETCH_HEAD")
        commit = self.colleague.commit(files, message)
        self.colleague.git("push", self.forge.writers_remote(), f"HEAD:refs/heads/{branch}")
        return commit

    def labelled_issue(self, title: str, body: str = "Please.", author: str = WRITER) -> int:
        number = self.forge.open_issue(author, title, body)
        self.forge.label(WRITER, number)
        return number

    def deliver(self) -> Pull:
        """Has Looper open a pull request."""
        self.clone.run(*DO)
        return self.only_pull()

    def work_on_label(self) -> None:
        """One round, after which something may be left for a person."""
        code = self.clone.start(*WATCH_LABEL, "--once").wait()
        assert code in (0, 2), f"Looper exited with {code}"

    def only_pull(self) -> Pull:
        pulls = self.forge.pulls()
        assert len(pulls) == 1, f"there should be one pull request: {pulls}"
        return pulls[0]

    def head(self, pull: Pull) -> str:
        return self.forge.repository(pull.branch_owner).tip(pull.branch)

    def posts(self, number: int) -> list[str]:
        """Looper's comments on an issue or a pull request."""
        accounts = {clone.user for clone in self.clones}
        return [comment.body for comment in self.forge.comments(number) if comment.author in accounts]

    def posts_with(self, number: int, text: str) -> list[str]:
        return [post for post in self.posts(number) if text in post]

    def has_passed(self, commit: str) -> bool:
        """Whether the project's check has passed on exactly these files."""
        return self.remote.tip(f"{commit}^{{tree}}") in self.agent.passed_trees()

    def close(self) -> None:
        for clone in self.clones:
            clone.close()
        self.forge.close()
