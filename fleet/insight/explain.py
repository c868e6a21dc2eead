"""Why each cluster was or was not chosen for a placement, and what holds up those that were."""

import re
from collections import Counter, defaultdict

from fleet.api.conditions import find
from fleet.api.meta import Json, Key
from fleet.insight.moves import move_rows
from fleet.insight.status import URGENCY, State, deliveries, facts_of, headline
from fleet.model.state import FleetState
from fleet.scheduler.cycle import schedule
from fleet.scheduler.outcome import OUTSCORED, Verdict

_WORDINGS_PER_CAUSE = 8
_PARTICULARS = (
    (re.compile(r", but it is [^;]*"), ""),
    (re.compile(r" \(last [^)]*\)"), ""),
    (re.compile(r", \S+ free \(.*"), ", which is more than is free"),
    (re.compile(r"(?<=heartbeat) since \S+"), ""),
)


def explain(fleet: FleetState, key: Key, now: float) -> Json:
    placement = fleet.placement(key)
    delivered = deliveries(fleet, facts_of(fleet, placement, now))
    scheduling, verdicts = _verdicts(fleet, key, now)
    entries = [_with_binding(each, verdicts.get(each["cluster"])) for each in delivered]
    bound = {each["cluster"] for each in delivered}
    entries += [_without_binding(verdict) for name, verdict in verdicts.items() if name not in bound]
    for entry in entries if (stories := _moves_of(fleet, key)) else ():
        story = stories.get((entry["name"], entry["chosen"]))
        if story and (entry["chosen"] or entry["cause"] in (OUTSCORED, "NotNeeded")):
            entry["reason"] = "; ".join(filter(None, (entry["chosen"] and entry["reason"], story)))
    return headline(placement) | {"scheduling": scheduling, "groups": fold(entries)}


def _moves_of(fleet: FleetState, key: Key) -> dict[tuple[str, bool], str]:
    """By cluster, and whether the placement came or went. Scores do not explain where a move has left it."""
    stories = {}
    done = (x for x in move_rows(fleet) if Key(x["namespace"], x["placement"]) == key and x["phase"] == "Completed")
    for move in sorted(done, key=lambda each: each["finishedAt"] or ""):
        why = f"({move['trigger']}, by the policy {move['policy']})"
        stories[move["from"], False] = f"the placement was moved off it {why}, and does not move back by itself"
        stories[move["to"], True] = f"it took over from {move['from']} {why}"
    return stories


def _verdicts(fleet: FleetState, key: Key, now: float) -> tuple[str, dict[str, Verdict]]:
    view, stored = fleet.scheduler_view, fleet.latest_policy(key)
    if fleet.is_partial:
        return _as_reported(fleet, key)
    if (placement := view.placements.get(key)) is None:
        return "The scheduler has not been given this placement.", {}
    profile, verdict = view.profiles.get(placement.policy.profile), stored and stored.verdict
    if stored and verdict and profile and profile.error and "SchedulerProfile" not in verdict.message:
        # The hub can run the profile and we cannot, so a plugin is installed there alone.
        note = f"These are the hub's stored decisions, as its profile cannot be run here: {profile.error}."
        recorded = {d.cluster: Verdict(d.cluster, d.selected, "Recorded", d.reason) for d in stored.decisions}
        return f"{verdict.message} {note}", recorded
    outcome = schedule(placement, view, now, silent=fleet.liveness.silent(now), explain=True)
    return outcome.message, {each.cluster: each for each in outcome.verdicts}


def _as_reported(fleet: FleetState, key: Key) -> tuple[str, dict[str, Verdict]]:
    placement, stored = fleet.placement(key), fleet.latest_policy(key)
    scheduled = find(placement.conditions, f"{placement.condition_prefix}Scheduled")
    verdicts = (
        {x.cluster: Verdict(x.cluster, x.selected, "Recorded", x.reason) for x in stored.decisions} if stored else {}
    )
    return scheduled.message if scheduled else "The scheduler has yet to decide.", verdicts


def _with_binding(delivery: Json, verdict: Verdict | None) -> Json:
    chosen, reason = delivery["state"] != State.REMOVING, delivery["message"]
    if verdict and not verdict.selected and not chosen:
        reason = f"{_why_not(verdict)}. {reason}"
    elif verdict and verdict.selected and verdict.detail:
        reason = "; ".join(filter(None, (reason, verdict.detail)))
    entry = _entry(delivery["cluster"], chosen, delivery["state"], reason, verdict)
    return entry | {"problems": delivery["problems"], "hold": delivery["hold"], "shares": delivery["shares"]}


def _without_binding(verdict: Verdict) -> Json:
    if verdict.selected:
        return _entry(verdict.cluster, True, State.PENDING.value, "It fits, and the hub has yet to bind it", verdict)
    return _entry(verdict.cluster, False, verdict.cause, _why_not(verdict), verdict)


def _why_not(verdict: Verdict) -> str:
    if verdict.cause == OUTSCORED:
        return "it fits, but others ranked higher when the clusters were picked, or it was not available then"
    return verdict.detail or verdict.reason


def _entry(cluster: str, chosen: bool, cause: str, reason: str, verdict: Verdict | None) -> Json:
    scores = {tier: round(score, 2) for tier, score in (verdict.scores or {}).items()} if verdict else {}
    entry = {"name": cluster, "chosen": chosen, "cause": cause, "reason": reason, "scores": scores}
    return entry | {"problems": [], "hold": None, "shares": []}


def fold(entries: list[Json]) -> list[Json]:
    """Group clusters by cause: the chosen first, the most urgent of those first, and then the largest groups."""
    summaries = [_in_general(each["reason"], each["name"]) for each in entries]
    wordings: dict[str, Counter[str]] = defaultdict(Counter)
    for each, summary in zip(entries, summaries, strict=True):
        wordings[each["cause"]][summary] += 1
    common = {cause: dict(counts.most_common(_WORDINGS_PER_CAUSE)) for cause, counts in wordings.items()}
    groups: dict[tuple[bool, str, str], list[Json]] = defaultdict(list)
    for each, summary in zip(entries, summaries, strict=True):
        summary = summary if summary in common[each["cause"]] else "for other reasons"
        cluster = {field: value for field, value in each.items() if field not in ("chosen", "cause")}
        groups[each["chosen"], each["cause"], summary].append(cluster)
    folded: list[Json] = [
        {"chosen": chosen, "cause": cause, "summary": summary, "clusters": clusters}
        for (chosen, cause, summary), clusters in groups.items()
    ]
    return sorted(folded, key=lambda g: (not g["chosen"], URGENCY.get(g["cause"], len(URGENCY)), -len(g["clusters"])))


def _in_general(reason: str, cluster: str) -> str:
    """The reason without the names, amounts and times that set one cluster apart from the next."""
    for particular, general in _PARTICULARS:
        reason = particular.sub(general, reason)
    if cluster in reason:
        reason = re.sub(rf'(?:cluster|(?<=granted on)) ("?){re.escape(cluster)}\1(?![\w.-])', " the cluster", reason)
    return " ".join(reason.split())
