"""What strikes a fleet at rest, until its users put things right. No placed object may be lost meanwhile."""

import copy
from contextlib import suppress
from functools import partial

import yaml

from fleet.api import kinds, names
from fleet.manifests.shipped import shipped
from tests.faults import backup, etcd
from tests.harness import assert_condition, builders, eventually
from tests.harness.kube import Refused
from tests.harness.works import claim
from tests.soak.checker import Violation
from tests.soak.invariants import PLACED_KINDS
from tests.soak.run import PATIENCE_SECONDS, tend

_BURST = 12


class Disasters:
    """Make it before any member has joined: it remembers the clusters as they are then."""

    def __init__(self, sandbox):
        for member in sandbox.members:
            sandbox.agent_hub_kubeconfig(member)
        self.pristine = {cluster: etcd.dump(sandbox, cluster) for cluster in sandbox.clusters.names}
        self._to_come = []

    def strike(self, rig, scene, rng):
        """Each kind has its turn before any comes again. Returns its name."""
        self._to_come = self._to_come or rng.sample(DISASTERS, len(DISASTERS))
        site = Site(rig, scene, rng, self.pristine)
        (disaster := self._to_come.pop())(site)
        site.settle()
        site.check()
        return disaster.__name__.replace("_", " ")


class Site:
    def __init__(self, rig, scene, rng, pristine):
        self.rig, self.sandbox, self.scene, self.hub, self.rng = rig, rig.sandbox, scene, scene.hub, rng
        self.pristine, self.uids = pristine, {}
        self.app = scene.launch(builders.pick_all(), namespaced=False, image="web:0")
        self.settle()
        # A PickN placement that is made again may pick other clusters, and rightly leaves its old copies unmanaged.
        for app in scene.live_apps:
            if app.policy["placementType"] == "PickN":
                scene.set_policy(app, builders.pick_n(len(scene.members)))
        self.settle()
        self.remember()

    def remember(self):
        self.uids = self._present()

    def check(self):
        if lost := sorted(self.uids.items() - self._present().items()):
            raise Violation(f"These objects were deleted on members: {lost}")

    def wait(self, check):
        def revived():
            self.rig.revive()
            check()

        eventually(revived, PATIENCE_SECONDS)

    def settle(self):
        self.scene.settle(partial(tend, self.rig, self.scene), PATIENCE_SECONDS)

    def edit_all(self):
        for app in self.scene.live_apps:
            self.scene.edit(app)

    def reapply(self):
        """As a GitOps tool would."""
        self.wait(lambda: self.scene.apply_all(self.rng))
        self.edit_all()

    def _present(self):
        return {
            (member, kind, each["metadata"]["name"]): each["metadata"]["uid"]
            for member, kube in self.scene.members.items()
            for kind in PLACED_KINDS
            for each in self.scene.mine(kube, kind)
            if "deletionTimestamp" not in each["metadata"]
        }


def an_api_server_is_killed(site):
    server = site.sandbox.api_server(site.rng.choice(["hub", site.rng.choice(sorted(site.scene.members))]))
    site.edit_all()
    server.kill()
    server.start()
    site.edit_all()


def etcd_goes_back_in_time(site):
    scene = site.scene
    saved, then = etcd.dump(site.sandbox, "hub"), copy.deepcopy(site.app.contents)
    for app in scene.live_apps:
        scene.set_config(app)
    scene.launch(builders.pick_all())
    site.edit_all()
    site.settle()
    site.remember()
    etcd.restore(site.sandbox, "hub", saved)

    def members_follow_the_backup():
        for kube in scene.members.values():
            name = f"{site.app.name}-config"
            assert kube.get("ConfigMap", name, site.app.namespace)["data"]["key"] == then["ConfigMap", name]

    site.wait(members_follow_the_backup)
    site.check()
    site.reapply()


def the_hub_comes_back_empty(site):
    etcd.restore(site.sandbox, "hub", site.pristine["hub"])
    for member in site.scene.members:
        site.sandbox.join(member, wait=False)
    for member in site.scene.members:
        site.wait(lambda member=member: assert_condition(site.hub.get(kinds.MEMBER_CLUSTER, member), "Joined"))
    site.check()
    site.reapply()


def a_member_is_rebuilt_under_its_name(site):
    member = site.scene.members[name := site.rng.choice(sorted(site.scene.members))]
    site.uids = {key: uid for key, uid in site.uids.items() if key[0] != name}
    # Its API server makes the namespace again, which gives the cluster a new identity.
    blank = {key: value for key, value in site.pristine[name].items() if key != f"/{name}/namespaces/kube-system"}
    site.rig.agents[name].kill()
    etcd.restore(site.sandbox, name, blank)
    member.create(builders.namespace(site.scene.name))
    site.wait(lambda: assert_condition(site.hub.get(kinds.MEMBER_CLUSTER, name), "IdentityConflict"))
    if site.scene.mine(member, "ConfigMap"):
        raise Violation(f"The new {name} applied Works before it was accepted")
    accepted = {names.CLUSTER_UID: member.get("Namespace", "kube-system")["metadata"]["uid"]}
    site.hub.patch((kinds.MEMBER_CLUSTER, name), {"metadata": {"annotations": accepted}})


def a_crd_is_deleted(site):
    families = kinds.CLUSTER_SCOPED, kinds.NAMESPACED
    kind = site.rng.choice([kinds.WORK, *(each for family in families for each in (family.binding, family.placement))])
    site.hub.delete((kinds.CRD, str(kind)))
    site.wait(lambda: _assert_gone(site.hub, kinds.CRD, str(kind)))
    site.hub.create(yaml.safe_load(shipped(f"apis/crds/{kind}.yaml").read_text()))
    site.wait(lambda: site.hub.list(kind))
    site.reapply()


def a_hub_namespace_is_deleted(site):
    site.hub.delete(("Namespace", site.app.namespace))
    site.wait(lambda: assert_condition(site.hub.get(*site.app.placement), "Ready", False, "RemovalHeld"))
    site.wait(lambda: _assert_gone(site.hub, "Namespace", site.app.namespace))
    site.reapply()


def most_placements_are_pruned(site):
    scene = site.scene
    extra = [scene.launch(builders.pick_fixed("member-1")) for _ in range(_BURST)]
    site.settle()
    site.remember()
    for app in scene.live_apps:
        site.hub.delete(app.placement)
    for app in (site.app, *extra):
        site.wait(lambda app=app: assert_condition(site.hub.get(*app.placement), "Ready", False, "RemovalHeld"))
    for app in scene.live_apps:
        with suppress(Refused):  # One that is on no cluster has gone by itself.
            site.hub.patch(app.placement, {"metadata": {"annotations": {names.ABANDON: "true"}}})
    for app in scene.live_apps:
        site.wait(lambda app=app: _assert_gone(site.hub, *app.placement))
    site.reapply()


def a_placement_is_renamed(site):
    old = site.app.placement
    site.app.renamed = f"{site.app.name}-new"
    steps = [lambda: site.hub.delete(old), lambda: site.hub.create(site.app.placement_manifest())]
    for step in site.rng.sample(steps, 2):
        step()


def a_label_is_removed_before_an_unrelated_edit(site):
    scene, app = site.scene, site.scene.launch(builders.pick_all({"env": "prod"}))
    site.settle()
    site.remember()
    labelled = [(kinds.MEMBER_CLUSTER, name) for name, has in scene.member_labels.items() if has["env"] == "prod"]
    for cluster in labelled:
        site.hub.patch(cluster, {"metadata": {"labels": {"env": None}}})
    site.wait(lambda: _assert_misplaced(site.hub.get(*app.placement), len(labelled)))
    scene.set_policy(app, app.policy | {"tolerations": [{"key": "unrelated", "operator": "Exists"}]})
    site.wait(lambda: assert_condition(site.hub.get(*app.placement), "Ready", False, "RemovalHeld"))
    for cluster in labelled:
        site.hub.patch(cluster, {"metadata": {"labels": {"env": "prod"}}})


def a_placement_is_deleted_whose_namespace_has_a_claim(site):
    app, member = site.app, site.scene.members[name := site.rng.choice(sorted(site.scene.members))]
    data = member.create(claim("data", app.namespace))
    site.wait(lambda: _assert_bound(member.refresh(data)))
    site.hub.delete(app.placement)
    site.wait(lambda: _assert_gone(site.hub, *app.placement))
    _assert_untouched(member, data)
    member.delete(data)
    stays = name, "Namespace", app.namespace
    site.uids = {key: uid for key, uid in site.uids.items() if key == stays or not key[2].startswith(app.name)}
    site.reapply()


def a_placement_that_only_compares_is_deleted(site):
    name, member = site.scene.fresh(f"compared-{site.scene.name}-"), site.scene.members["member-1"]
    objects = builders.namespace(name), builders.config_map("settings", name)
    theirs, ours = ([kube.create(each) for each in objects] for kube in (member, site.hub))
    strategy = {"applyStrategy": {"type": "ReportDiff"}}
    placement = site.hub.create(builders.placement(name, builders.pick_fixed("member-1"), strategy=strategy))
    site.wait(lambda: assert_condition(site.hub.refresh(placement), "ClusterResourcePlacementDiffReported"))
    site.hub.delete(placement)
    site.wait(lambda: _assert_gone(site.hub, placement["kind"], name))
    for each in theirs:
        _assert_untouched(member, each)
    member.delete(theirs[0])
    site.hub.delete(ours[0])


def the_applied_work_crd_is_deleted(site):
    member = site.scene.members[site.rng.choice(sorted(site.scene.members))]
    member.delete((kinds.CRD, str(kinds.APPLIED_WORK)))
    site.wait(lambda: _assert_gone(member, kinds.CRD, str(kinds.APPLIED_WORK)))
    member.create(yaml.safe_load(shipped("member-manifests/appliedwork-crd.yaml").read_text()))
    site.wait(lambda: member.list(kinds.APPLIED_WORK))
    site.edit_all()


def a_backup_is_restored_while_the_hub_runs(site):
    saved = [each for each in backup.take(site.hub, set(), site.scene.name) if each["kind"] != "MemberCluster"]
    for hub in site.rig.hubs:
        hub.kill()
    backup.lose(site.hub, [each for each in saved if each["kind"] != "Namespace"])
    site.rig.restart_hubs()
    # The worst order has a placement first, and the hub acts on it before any of the rest is back.
    site.hub.create(site.app.placement_manifest())
    site.wait(lambda: assert_condition(site.hub.get(*site.app.placement), "ClusterResourcePlacementScheduled"))
    backup.restore(site.hub, saved, site.rng)
    site.edit_all()


def the_hubs_flags_stop_selecting_a_kind(site):
    site.rig.restart_hubs("--skipped-propagating-apis=apps/v1/Deployment")

    def is_kept_everywhere():
        for kube in site.scene.members.values():
            assert names.KEPT_FROM in kube.get("Deployment", site.app.name, site.app.namespace)["metadata"]["labels"]

    site.wait(is_kept_everywhere)
    site.rig.restart_hubs()
    site.edit_all()


DISASTERS = [
    an_api_server_is_killed,
    etcd_goes_back_in_time,
    the_hub_comes_back_empty,
    a_member_is_rebuilt_under_its_name,
    a_crd_is_deleted,
    a_hub_namespace_is_deleted,
    most_placements_are_pruned,
    a_placement_is_renamed,
    a_label_is_removed_before_an_unrelated_edit,
    a_placement_is_deleted_whose_namespace_has_a_claim,
    a_placement_that_only_compares_is_deleted,
    the_applied_work_crd_is_deleted,
    a_backup_is_restored_while_the_hub_runs,
    the_hubs_flags_stop_selecting_a_kind,
]


def _assert_gone(kube, *obj):
    assert kube.find(*obj) is None, f"{obj} is still there"


def _assert_misplaced(placement, count):
    assert len(placement["status"]["misplacedClusters"]) == count


def _assert_bound(claim):
    assert claim["status"]["phase"] == "Bound"


def _assert_untouched(kube, obj):
    now = kube.find(obj["kind"], obj["metadata"]["name"], obj["metadata"].get("namespace", ""))
    if now is None or now["metadata"]["uid"] != obj["metadata"]["uid"] or "deletionTimestamp" in now["metadata"]:
        raise Violation(f"{obj['kind']} {obj['metadata']['name']} was deleted, and Fleet had not placed it")
