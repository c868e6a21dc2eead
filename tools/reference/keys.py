"""The page of the annotations and labels that users write or read. The names come from the code that uses them."""

from collections.abc import Iterator

from fleet.api import names
from tools.reference.markdown import table

_INTRODUCTION = """\
The annotations and labels that you can set, and those of Fleet's that you can rely on. The contents of any other under
`fleetctl.dev/` are Fleet's own business, and may change. Values are strings, so quote `"true"` and `"-1"`."""

_ON_PLACEMENTS = {
    names.PROTECT: "With `true`, the hub's API server refuses to delete the placement. It also works as a label.",
    names.BRAKE: "With `off`, none of its removals [waits for a confirmation](../deleting.md).",
    names.CONFIRM_REMOVAL: (
        "The tokens of the removals that may go ahead, separated by commas. A token stands for one list of clusters "
        "or objects, and is spent once that removal is over."
    ),
    names.IGNORE_WINDOWS: "With `true`, no [maintenance window](../windows.md) holds it.",
    names.PUBLISH_DECISION: "The namespace in which its clusters are published [for Argo CD](../gitops.md).",
    names.CHANGE_CAUSE: "Shown by `fleetctl history`. It can also be set on a placed object.",
}
_ON_PLACED_OBJECTS = {
    names.KEEP: (
        "With any value but `false`, Fleet never deletes the object from a member. With `false`, on the object or "
        "its Namespace, it does so although the object holds data. `false` must have reached the member first, and "
        "does not override `true` on an object inside, `HistoryBroken` or `WantedByAnother`."
    ),
    names.WAVE: (
        "A whole number, 0 by default. Lower [waves](../order.md) go first. Within a wave the order is namespaces, "
        "configuration and CRDs, roles, role bindings, workloads, webhooks, and all others."
    ),
    names.MEMBER_FIELDS: (
        "JSON pointers, separated by commas, of the fields that are [left to the member](../autoscaling.md). Of the "
        "metadata, only single labels and annotations can be."
    ),
    names.RECREATE: (
        "With `OnImmutableChange`, the object is [deleted and created again](../stateful.md) when an immutable "
        "field changes. A finished Job is treated so by default, and `Never` turns that off."
    ),
    names.RESTART_ON_CHANGE: "With `true`, a workload's pods restart when a ConfigMap or Secret that they use changes.",
    names.DIVIDE: "With `false`, each cluster gets all of a workload's replicas, although its placement divides them.",
}
_ON_WORKS = {
    names.REMOVAL_DECIDED: (
        "Deleting a Work removes its objects only if this is the Work's own UID. The hub sets it. Set it yourself "
        "only to clear away a Work that reports `BindingMissing`."
    ),
}
_WRITTEN_BY_FLEET = (
    (names.MEMBER_NAME, "Label of a MemberCluster", "Its name, so that a label selector can choose one cluster."),
    (names.CLUSTER_UID, "Annotation of a MemberCluster", "The UID of `kube-system` on the cluster that it stands for."),
    (names.PARENT_PLACEMENT, "Label of a binding, snapshot or Work", "The name of its placement."),
    (names.BUNDLE, "Label of each part of a Bundle", "The name of the whole."),
    (names.KEPT_FROM, "Label of a kept object", "The name of the placement that left it."),
    (names.KEPT_FROM_NAMESPACE, "Annotation of a kept object", "That placement's namespace, if it has one."),
    (names.KEPT_REASON, "Annotation of a kept object", "[Why it stayed](reasons.md#kept-objects)."),
    (names.KEPT_AT, "Annotation of a kept object", "When it was left."),
    (
        names.CONFIG_VERSION,
        "Annotation of a pod template",
        "Changes to restart the pods. It reveals no Secret's value.",
    ),
    (names.HUB_VERSION, "Annotation of the hub's `fleet-system`", "The release of the hub process that led last."),
)


def page() -> Iterator[str]:
    yield from ("# Annotations and labels", _INTRODUCTION)
    for title, effects in (
        ("a placement", _ON_PLACEMENTS),
        ("a placed object", _ON_PLACED_OBJECTS),
        ("a Work", _ON_WORKS),
    ):
        yield f"## On {title}"
        yield table(("Annotation", "Effect"), ((f"`{key}`", effect) for key, effect in effects.items()))
    yield "## Written by Fleet"
    yield table(("Key", "Where", "Holds"), ((f"`{key}`", *rest) for key, *rest in _WRITTEN_BY_FLEET))
