"""The hub and the agents of a sandbox, each behind fault proxies."""

from contextlib import ExitStack
from pathlib import Path

from tests.faults.proxy import Proxy

SHORT_LEASE = ("--leader-elect=true", "--leader-lease-duration=4s", "--leader-renew-deadline=3s")
SHORT_LEASE += ("--leader-retry-period=500ms",)


def sabotaged(name):
    """The environment of a hub with one safeguard taken out. See sabotage/sitecustomize.py."""
    return {"PYTHONPATH": str(Path(__file__).with_name("sabotage")), "SABOTAGE": name} if name else {}


def clock_off_by(seconds, folder):
    """The environment of a process whose clock is ahead or behind."""
    (folder / "sitecustomize.py").write_text(f"import time\nreal = time.time\ntime.time = lambda: real() + {seconds}\n")
    return {"PYTHONPATH": str(folder)}


class Rig(ExitStack):
    def __init__(self, sandbox, *, replicas=1, sabotage=None):
        super().__init__()
        self.sandbox, self._replicas, self._sabotage = sandbox, replicas, sabotage

    def __enter__(self):
        sandbox = self.sandbox
        self.hub_link = self.enter_context(Proxy(sandbox))
        self.uplinks = {member: self.enter_context(Proxy(sandbox)) for member in sandbox.members}
        """From each agent to the hub's API server."""
        self.local_links = {member: self.enter_context(Proxy(sandbox, member)) for member in sandbox.members}
        self.hubs = [self.start_hub(name) for name in ("fleet-hub", "fleet-hub-2")[: self._replicas]]
        self.agents = {member: self._start_agent(member) for member in sandbox.members}
        for process in self.processes:
            self.callback(process.kill)
        for member in sandbox.members:
            sandbox.join(member, wait=False)
        for member in sandbox.members:
            sandbox.wait_joined(member)
        return self

    @property
    def processes(self):
        return [*self.hubs, *self.agents.values()]

    @property
    def links(self):
        return [self.hub_link, *self.uplinks.values(), *self.local_links.values()]

    def start_hub(self, name="fleet-hub", sabotage=None, flags=()):
        flags, env = (*(SHORT_LEASE if self._replicas > 1 else ()), *flags), sabotaged(sabotage or self._sabotage)
        return self.sandbox.start_hub(flags, env, server=self.hub_link.url, name=name, wait=False)

    def restart_hubs(self, *flags):
        for hub in self.hubs:
            hub.kill()
        self.hubs = [self.start_hub(hub.name, flags=flags) for hub in self.hubs]
        for hub in self.hubs:
            self.callback(hub.kill)

    def _start_agent(self, member):
        servers = {"server": self.local_links[member].url, "hub_server": self.uplinks[member].url}
        return self.sandbox.start_agent(member, ["--max-retry-delay=2s"], wait=False, **servers)

    def revive(self):
        """Start whatever has ended, as a kubelet would."""
        for process in self.processes:
            process.start(wait=False)

    def heal(self):
        for link in self.links:
            link.heal()
        for process in self.processes:
            process.resume()
        self.revive()
