"""What each role may do in its namespace, under the shipped RBAC and admission policies."""

from fleet.api import kinds, names
from fleet.api.meta import Key
from tests.harness import Refused, config_map, deployment, eventually, pick_fixed
from tests.harness.builders import manifest, selector
from tests.harness.objects import envelope, override, rule
from tests.harness.staged import stage
from tests.harness.teams import RBAC, Team, role_binding

NOWHERE = pick_fixed("nowhere")
FAMILY = kinds.NAMESPACED


def attempts(team):
    """By name: an object to create, and what stops `edit` and `admin`. None where nothing does."""
    here, someone = team.name, {"apiGroup": RBAC, "kind": "User", "name": "someone"}
    role = manifest(f"{RBAC}/v1", "Role", "all", here, rules=[{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}])
    binding, quota = role_binding("all", here, "cluster-admin", someone), manifest("v1", "ResourceQuota", "q", here)
    label = rule(("add", "/metadata/labels", {"a": "b"}))
    analysis = {"type": "Analysis", "analysis": {"provider": "prod", "query": "up", "max": "1"}}
    emergency = team.placement(NOWHERE)
    emergency["metadata"]["annotations"] = {names.IGNORE_WINDOWS: "true"}
    irregular = [selector("NetworkPolicy", group="networking.k8s.io"), selector("Ingress", group="networking.k8s.io")]
    run = {"placementName": "web", "stagedRolloutStrategyName": "s", "state": "Initialize"}
    urgent = {"requests": {"cpu": "1"}, "preemption": "LowerPriority"}
    return {
        "a placement": (team.placement(NOWHERE), None, None),
        "of Secrets": (team.placement(NOWHERE, selectors=[selector("Secret")]), None, None),
        "of odd plurals": (team.placement(NOWHERE, selectors=[*irregular, selector("Endpoints")]), None, None),
        "of Roles": (team.placement(NOWHERE, selectors=[selector("Role", group=RBAC)]), "get roles.rbac", None),
        "that ignores windows": (emergency, *["ignore maintenancewindows"] * 2),
        "that preempts": (team.placement(NOWHERE | urgent), *["preempt resourceplacements"] * 2),
        "in a gang": (
            team.placement(NOWHERE | {"gang": "g"}),
            *["use placementgangs.scheduling.fleetctl.dev named g"] * 2,
        ),
        "in a group": (team.placement(NOWHERE | {"groups": ["g"]}), *["use placementgroups"] * 2),
        "after a neighbour": (team.placement(NOWHERE, dependsOn=[{"name": "db"}]), None, None),
        "after an add-on": (
            team.placement(NOWHERE, dependsOn=[{"name": "db", "scope": "Cluster"}]),
            *["use clusterresourceplacements"] * 2,
        ),
        "an envelope": (envelope("e", here, a=deployment("a", here), b=config_map("b", here)), None, None),
        "with a quota": (envelope("e", here, q=quota), *["create resourcequotas"] * 2),
        "with a Role": (envelope("e", here, r=role), "create roles", "escalate roles"),
        "with a RoleBinding": (envelope("e", here, r=binding), "create rolebindings", "bind clusterroles"),
        "an override": (override("o", deployment("web", here), label), None, None),
        "of a Role": (override("o", role, label), "create roles", "escalate roles"),
        "of a RoleBinding": (override("o", binding, label), "create rolebindings", "bind roles"),
        "a strategy": (FAMILY.strategy.new(Key(here, "s"), spec={"stages": [stage("a")]}), None, None),
        "with an analysis": (
            FAMILY.strategy.new(Key(here, "s"), spec={"stages": [stage("a", after=[analysis])]}),
            *["use analysisproviders.delivery.fleetctl.dev named prod"] * 2,
        ),
        "a run": (FAMILY.run.new(Key(here, "r"), spec=run), None, None),
        **{
            each.kind: (each.new(Key(here, "x")), *[f'cannot create resource "{each.plural}"'] * 2)
            for each in (
                *(FAMILY.binding, FAMILY.resource_snapshot, FAMILY.policy_snapshot, FAMILY.override_snapshot),
                *(FAMILY.approval, kinds.WORK, kinds.CLUSTER_DECISION, kinds.PLACEMENT_STATUS),
            )
        },
        "a Tenant": (kinds.TENANT.new(Key("", "x")), *['cannot create resource "tenants"'] * 2),
    }


def refusal(action):
    try:
        action()
    except Refused as refused:
        return str(refused).replace("\\", "")
    return None


def test_each_role_may_do_what_it_should_and_is_told_which_right_it_lacks(hub_only):
    team, wrong = Team(hub_only), []
    users = {role: team.user(role) for role in ("view", "edit", "admin")}
    for name, (obj, *lacks) in attempts(team).items():
        for (role, user), lack in zip(users.items(), ("cannot create", *lacks), strict=True):
            said = refusal(lambda user=user, obj=obj: user.create(obj, dry_run=True))
            if (said is None) != (lack is None) or (lack and lack not in said):
                wrong.append(f"{role}, {name}: {said}")
    assert wrong == []
    for kind in (FAMILY.resource_snapshot, FAMILY.override_snapshot, FAMILY.envelope, FAMILY.override):
        assert "cannot list" in refusal(lambda kind=kind: users["view"].list(kind, team.name))
        assert users["edit"].list(kind, team.name) == []


def test_a_placement_reaches_no_secret_that_its_author_may_not_read_and_stored_ones_stay(hub_only, hub):
    team = Team(hub_only)
    author = team.user("view", {"apiGroups": [kinds.PLACEMENT_GROUP], "resources": ["*"], "verbs": ["*"]})
    eventually(lambda: author.create(team.placement(NOWHERE, "plain")))
    indirect = [selector("Deployment", group="apps", withReferences=True)]
    for selectors in ([selector("ConfigMap"), selector("Secret")], indirect):
        assert "get secrets" in refusal(lambda x=selectors: author.create(team.placement(NOWHERE, selectors=x)))

    stored = hub.create(team.placement(NOWHERE, selectors=[selector("Secret")]))
    author.patch(stored, {"metadata": {"labels": {"a": "b"}}})
    assert "get secrets" in refusal(lambda: author.patch(stored, {"spec": {"policy": pick_fixed("mine")}}))
    wrapped = hub.create(envelope("e", team.name, a=config_map("a", team.name), b=config_map("b", team.name)))
    author.patch(wrapped, {"data": {"b": None}})
    assert "create configmaps" in refusal(lambda: author.patch(wrapped, {"data": {"a": {"data": {"key": "other"}}}}))


def test_rights_can_be_granted_and_more_than_can_be_checked_are_refused(hub_only):
    team = Team(hub_only)
    author = team.user("edit", {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "use"]})
    eventually(lambda: author.create(team.placement(NOWHERE | {"groups": ["g"]}), dry_run=True))
    many = [selector(f"Kind{number}", group="example.com") for number in range(25)]
    author.create(team.placement(NOWHERE, selectors=many[:24] * 4), dry_run=True)
    assert "more than 24" in refusal(lambda: author.create(team.placement(NOWHERE, selectors=many), dry_run=True))
