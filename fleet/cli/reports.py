"""Statuses and explanations as text for people."""

from collections.abc import Sequence

from fleet.api.meta import Json, Key
from fleet.api.wording import command, listed
from fleet.cli.output import Tinted, line

_TINTS = {
    **dict.fromkeys(("Ready", "Removed", "Available", "Admitted", "Completed", "Succeeded"), "green"),
    **dict.fromkeys(("Failed", "Unreachable", "Unhealthy", "Stays", "TimedOut", "Stalled", "RolledBack"), "red"),
    **dict.fromkeys(("Unavailable", "Silent", "Blocked", "Drifted", "Differs", "Held", "Warning"), "yellow"),
}
_CLUSTERS_PER_STATE, _PROBLEMS_PER_CLUSTER, _NAMES, _EXAMPLES = 10, 5, 8, 3


def tinted(state: str, text: str = "") -> Tinted:
    return Tinted(text or state, _TINTS.get(state, ""))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def name_of(row: Json) -> str:
    return str(Key(row["namespace"], row["name"]))


def print_headline(report: Json) -> None:
    verdict = Tinted("Ready", "green") if report["ready"] else Tinted(f"not ready ({report['reason']})", "yellow")
    line(Tinted(f"{report['kind']} {name_of(report)}", "bold"), " is ", verdict)
    line(report["message"])


def print_status(status: Json, *, wide: bool) -> None:
    print_headline(status)
    if status["revision"] is not None:
        size = "" if status["objects"] is None else f" has {counted(status['objects'], 'object')}"
        line(f"Revision {status['revision']}{size}")
    if status["paused"] and status["reason"] != "Paused":
        line(Tinted("Its rollout is paused, so the next change will wait", "yellow"))
    if back := listed(status["awaitingRebalance"]):
        rebalance = command("rebalance", status["namespace"], status["name"])
        line(Tinted(f"The replicas that failed over from {back} return with {rebalance}", "yellow"))
    if clusters := listed(status["misplaced"]):
        line(Tinted(f"The labels of {clusters} no longer meet its affinity; the next policy edit drops them", "yellow"))
    if status["clusters"]:
        line()
        line("Clusters: ", ", ".join(f"{count} {state}" for state, count in status["states"].items()))
        print_clusters(status["clusters"], wide=wide)
    if left_out := status.get("leftOut"):
        line()
        for each in left_out:
            line(Tinted(f"{each['kind']} {name_of(each)} is left out: {each['why']}", "dim"))


def print_clusters(clusters: Sequence[Json], *, wide: bool) -> None:
    """A tree. Unless `wide`, it has the first few clusters in each state, those with drift before the others."""
    nodes: list[Json | str] = []
    for state in dict.fromkeys(each["state"] for each in clusters):
        alike = sorted((each for each in clusters if each["state"] == state), key=lambda each: not each["problems"])
        shown = alike if wide else alike[:_CLUSTERS_PER_STATE]
        nodes += [*shown, *_rest(alike, shown, state)]
    rows = [each for each in nodes if not isinstance(each, str)]
    names, states = (max((len(each[field]) for each in rows), default=0) for field in ("cluster", "state"))
    for position, node in enumerate(nodes, start=1):
        branch, trunk = ("└─ ", "   ") if position == len(nodes) else ("├─ ", "│  ")
        if isinstance(node, str):
            line(branch, Tinted(node, "dim"))
            continue
        revision = "no revision" if node["revision"] is None else f"revision {node['revision']}"
        state = tinted(node["state"], node["state"].ljust(states))
        message = "" if _is_told_by_problems(node) else node["message"]
        preempted = node["preemptedFor"] and f"preempted for {node['preemptedFor'].rpartition('-preempts-')[0]}"
        facts = "  ".join(filter(None, (revision, shares_in_words(node["shares"]), preempted, message)))
        line(branch, node["cluster"].ljust(names), "  ", state, f"  {facts}")
        _print_problems(node["problems"], trunk, wide=wide)


def shares_in_words(shares: Sequence[Json]) -> str:
    numbers = (f"{x['replicas']}" + (f" to {x['maxReplicas']}" if x["maxReplicas"] else "") for x in shares)
    return listed([f"{number} of {each['name']}" for number, each in zip(numbers, shares, strict=True)])


def _is_told_by_problems(cluster: Json) -> bool:
    """Whether the cluster's message would only repeat the failing objects that are listed under it."""
    return not cluster["hold"] and any(
        each["type"] in ("Failed", "Unavailable", "Waiting") for each in cluster["problems"]
    )


def _print_problems(problems: Sequence[Json], indent: str, *, wide: bool) -> None:
    shown = problems if wide else problems[:_PROBLEMS_PER_CLUSTER]
    rest = _rest(problems, shown, "objects")
    for position, each in enumerate(shown, start=1):
        branch = "└─ " if position == len(shown) and not rest else "├─ "
        detail = each["message"] or each["reason"] or _some(each["fields"], wide=wide)
        line(indent, branch, f"{each['kind']} {name_of(each)}  ", tinted(each["type"]), f"  {detail}".rstrip())
    for text in rest:
        line(indent, "└─ ", Tinted(text, "dim"))


def _rest(everything: Sequence[object], shown: Sequence[object], what: str) -> list[str]:
    hidden = len(everything) - len(shown)
    return [f"and {hidden} more {what} (-o wide lists them)"] if hidden else []


def _some(names: Sequence[str], *, wide: bool) -> str:
    return listed(names, len(names) if wide else _NAMES)


def print_explanation(explanation: Json, *, wide: bool) -> None:
    print_headline(explanation)
    if explanation["scheduling"] not in explanation["message"]:
        line("Scheduler: ", explanation["scheduling"])
    for chosen, title in ((True, "Chosen"), (False, "Not chosen")):
        if groups := [each for each in explanation["groups"] if each["chosen"] == chosen]:
            line()
            line(Tinted(f"{title}: {counted(sum(len(each['clusters']) for each in groups), 'cluster')}", "bold"))
            for group in groups:
                _print_group(group, wide=wide)


def _print_group(group: Json, *, wide: bool) -> None:
    clusters = group["clusters"]
    summary = clusters[0]["reason"] if len(clusters) == 1 else group["summary"]
    told_below = len(clusters) == 1 and _is_told_by_problems(clusters[0])
    line("  ", tinted(group["cause"]), f" ({len(clusters)})", f": {summary}" if summary and not told_below else "")
    particulars = [_particulars(each, summary) for each in clusters]
    if not any(particulars):
        line("    ", _some([each["name"] for each in clusters], wide=wide))
    else:
        shown = clusters if wide else clusters[:_EXAMPLES]
        for each, text in zip(shown, particulars, strict=False):
            line("    ", each["name"], text and f": {text}")
        if rest := [each["name"] for each in clusters[len(shown) :]]:
            line("    also ", _some(rest, wide=False))
    if troubled := next((each for each in clusters if each["problems"]), None):
        if len(clusters) > 1:
            line("    ", Tinted(f"on {troubled['name']}:", "dim"))
        _print_problems(troubled["problems"], "    ", wide=wide)


def _particulars(cluster: Json, summary: str) -> str:
    scores = ", ".join(f"{tier} {score:g}" for tier, score in cluster["scores"].items() if score)
    reason = "" if cluster["reason"] == summary else cluster["reason"]
    return "; ".join(filter(None, (reason, shares_in_words(cluster["shares"]), scores and f"scores {scores}")))
