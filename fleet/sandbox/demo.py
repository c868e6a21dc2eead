"""The story that `fleetctl demo` tells. Each claim is read back from the clusters before it is made."""

from typing import NamedTuple, Protocol

from fleet.api.conditions import Condition, find, read_conditions
from fleet.api.errors import FleetError
from fleet.manifests.shipped import read, shipped
from fleet.sandbox.options import HUB
from fleet.sandbox.sandbox import Sandbox

_NEXT_IMAGE, _BAD_IMAGE = "nginx:1.28", "nginx:broken"
_DEADLINE = "5s"


class Narrator(Protocol):
    def chapter(self, title: str) -> None: ...
    def step(self, doing: str) -> None: ...
    def say(self, text: str) -> None: ...


class Running(NamedTuple):
    """The application's Deployment on one member."""

    image: str
    updated: int
    wanted: int
    available: bool

    def __str__(self) -> str:
        state = "available" if self.available else "NOT available"
        return f"{self.image:<13} {self.updated}/{self.wanted} pods updated, {state}"


class Demo:
    def __init__(self, sandbox: Sandbox, narrator: Narrator) -> None:
        self._sandbox, self._narrator = sandbox, narrator
        self._hub = sandbox.clusters.admin(HUB)
        self._app = list(read(shipped("docs/examples/demo/app.yaml")))
        (self._placement,) = read(shipped("docs/examples/demo/placement.yaml"))
        self._deployment = next(obj for obj in self._app if obj["kind"] == "Deployment")
        self._container = self._deployment["spec"]["template"]["spec"]["containers"][0]
        self._production = [name for name, member in sandbox.members.items() if member.labels["env"] == "prod"]
        self._reached: set[str] = set()
        """The members that have been seen with the bad image."""

    def place(self) -> None:
        self._narrator.chapter("Place an application on two clusters labelled env=prod")
        self._narrator.step("Applying the namespace shop and its placement to the hub")
        for obj in (*self._app, self._placement):
            self._hub.apply(obj)
        self._await_rollout()

    def roll_out_change(self) -> None:
        self._narrator.chapter("Roll out a change")
        self._set_image(_NEXT_IMAGE)
        self._await_rollout()

    def roll_out_bad_image(self) -> None:
        self._narrator.chapter(f"Push a bad image, with maxUnavailable: 1 and a deadline of {_DEADLINE}")
        self._placement["spec"]["strategy"]["rollingUpdate"] |= {"progressDeadline": _DEADLINE, "onFailure": "Rollback"}
        self._hub.apply(self._placement)
        self._set_image(_BAD_IMAGE)
        self._narrator.step("Waiting for it to reach a cluster")
        self._sandbox.wait_until(lambda: self._members_on(_BAD_IMAGE), "the bad image to reach a cluster")
        self._reached = set(self._members_on(_BAD_IMAGE))
        self._sandbox.wait_until(lambda: "web" in self._ready().message, "the placement to report the bad image")
        self._show()

    def see_it_come_back(self) -> None:
        def is_back() -> bool:
            self._reached.update(self._members_on(_BAD_IMAGE))
            serving = self._members_on(_NEXT_IMAGE, available=True)
            return serving == self._production and "is back" in self._ready().message

        self._narrator.chapter("Do nothing, and it comes back by itself")
        self._narrator.step("Waiting for the deadline to pass")
        self._sandbox.wait_until(is_back, "the bad image to be rolled back")
        self._claim(len(self._reached) == 1, "the bad image stops at one cluster")
        self._show()
        (spared,) = set(self._production) - self._reached
        self._narrator.say(f"{self._reached.pop()} is back on {_NEXT_IMAGE}; {spared} was never touched.")

    def withdraw(self) -> None:
        self._narrator.step("Deleting the placement, which takes the application off the members")
        self._hub.delete(self._placement)
        self._sandbox.wait_until(lambda: not any(self._survey().values()), "the application to leave the members")

    def _set_image(self, image: str) -> None:
        self._narrator.step(f"Setting the image to {image} on the hub")
        self._container["image"] = image
        self._hub.apply(self._deployment)

    def _await_rollout(self) -> None:
        image = self._container["image"]
        self._narrator.step(f"Waiting until {image} is available and the placement is Ready")
        self._sandbox.wait_until(
            lambda: len(self._members_on(image, available=True)) >= len(self._production) and self._ready().is_true,
            f"{image} to roll out",
        )
        holders = [member for member, running in self._survey().items() if running]
        self._claim(holders == self._production, "the application is on the production clusters alone")
        self._show()

    def _claim(self, holds: bool, claim: str) -> None:
        if not holds:
            self._show()
            raise FleetError(f"The demo could not confirm that {claim}; see the logs in {self._sandbox.folder.logs}.")

    def _show(self) -> None:
        for member, running in self._survey().items():
            environment = self._sandbox.members[member].labels["env"]
            self._narrator.say(f"{member}  env={environment:<8} {running or '-'}")
        ready = self._ready()
        self._narrator.say(f"Ready={ready.status} ({ready.reason}) {ready.message}")

    def _ready(self) -> Condition:
        status = (self._hub.find(self._placement) or {}).get("status")
        return find(read_conditions(status), "Ready") or Condition("Ready", "Unknown", "NotReportedYet")

    def _members_on(self, image: str, *, available: bool = False) -> list[str]:
        return [
            member
            for member, running in self._survey().items()
            if running and running.image == image and (running.available or not available)
        ]

    def _survey(self) -> dict[str, Running | None]:
        return {member: self._running_on(member) for member in self._sandbox.members}

    def _running_on(self, member: str) -> Running | None:
        if (deployment := self._sandbox.clusters.admin(member).find(self._deployment)) is None:
            return None
        spec, status = deployment["spec"], deployment["status"]
        observed = status.get("observedGeneration") == deployment["metadata"]["generation"]
        counts = {status.get(field, 0) for field in ("replicas", "updatedReplicas", "availableReplicas")}
        image = spec["template"]["spec"]["containers"][0]["image"]
        return Running(
            image, status.get("updatedReplicas", 0), spec["replicas"], observed and counts == {spec["replicas"]}
        )
