"""Rounds of actions and faults. After each, the faults stop and the fleet must come to rest."""

import random
import time
from collections import defaultdict
from functools import partial

from tests.harness import assert_condition, eventually
from tests.soak.accidents import ACCIDENTS
from tests.soak.actions import ACTIONS, BROKEN, launch
from tests.soak.crowd import CROWD_ACTIONS
from tests.soak.faults import FAULTS
from tests.soak.releases import RELEASE_ACTIONS
from tests.soak.world import wanted

STEPS_PER_ROUND = 300
_STEP_SECONDS = 0.1
_SHARE_OF_ACTIONS = 0.3
_SHARE_OF_CROWD_ACTIONS = 0.2
_SHARE_OF_RELEASE_ACTIONS = 0.06
_LONGEST_FAULT_STEPS = 50
PATIENCE_SECONDS = 90


def tend(rig, scene):
    """What the operators do while they wait for the fleet to come to rest."""
    rig.revive()
    scene.confirm_deletions()
    scene.confirm_drops()


class Soak:
    def __init__(self, rig, scene, seed, crowd=None, rng=None, releases=None):
        self.seed, self.schedule = seed, []
        self.actions = self.faults = 0
        self._rig, self._scene, self._rng = rig, scene, rng or random.Random(seed)
        self._crowd, self._releases = crowd, releases

    def round(self, steps=STEPS_PER_ROUND):
        try:
            while len(self._scene.live_apps) < 3:
                self._act(launch)
            if self._releases:
                self._releases.hold(how := self._rng.choice(("nothing", "nothing", "freeze", "pause")))
                self._log(f"the pipeline is held by: {how}")
            self._disturb(steps)
            self._recover()
        except Exception as failure:
            failure.add_note("\n".join(["The schedule of this round:", *self.schedule[-steps - 10 :]]))
            failure.add_note(f"Run it again with `make soak SEED={self.seed} STEPS={steps}`.")
            raise

    def _disturb(self, steps):
        faults, undo_at = [], defaultdict(list)
        for step in range(steps):
            ends = time.monotonic() + _STEP_SECONDS
            for undo in undo_at.pop(step, ()):
                undo()
            if self._rng.random() < _SHARE_OF_ACTIONS:
                self._act(self._pick(ACTIONS | ACCIDENTS))
            else:
                faults.append(fault := self._pick(FAULTS)(self._rig, self._rng))
                self._log(fault.text)
                if fault.undo:
                    undo_at[step + self._rng.randint(1, _LONGEST_FAULT_STEPS)].append(fault.undo)
            if self._crowd and self._rng.random() < _SHARE_OF_CROWD_ACTIONS:
                self._act(self._pick(CROWD_ACTIONS), self._crowd)
            if self._releases and self._rng.random() < _SHARE_OF_RELEASE_ACTIONS:
                self._act(self._pick(RELEASE_ACTIONS), self._releases)
            self._rig.revive()
            time.sleep(max(0.0, ends - time.monotonic()))
        self._rig.heal()
        self.faults += sum(bool(fault.struck()) for fault in faults)

    def _recover(self):
        scene = self._scene
        for app in scene.live_apps:
            if scene.undo_typos(app):
                self._log(f"{app.name}: undo its typo")
            if BROKEN in app.contents.values():
                if wanted(app.policy, scene.member_labels):
                    eventually(lambda app=app: self._is_not_ready(app), PATIENCE_SECONDS)
                scene.set_image(app, scene.fresh("web:"))
                self._log(f"{app.name}: mend its image")
        meanwhile = partial(tend, self._rig, scene)
        scene.settle(meanwhile, PATIENCE_SECONDS)
        for each in filter(None, (self._crowd, self._releases)):
            each.settle(meanwhile, PATIENCE_SECONDS)

    def _is_not_ready(self, app):
        self._rig.revive()
        return assert_condition(self._scene.hub.get(*app.placement), "Ready", False)

    def _pick(self, table):
        return self._rng.choices(list(table), list(table.values()))[0]

    def _act(self, action, subject=None):
        if done := action(subject or self._scene, self._rng):
            self.actions += 1
            self._log(done)

    def _log(self, text):
        self.schedule.append(f"{time.strftime('%H:%M:%S', time.gmtime())} {text}")
