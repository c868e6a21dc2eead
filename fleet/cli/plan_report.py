"""A plan for people: in a terminal, or in a pull request."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from fleet.api import names
from fleet.api.meta import Json
from fleet.api.wording import listed
from fleet.cli.output import Tinted
from fleet.cli.reports import counted, name_of
from fleet.cli.text import code_block, markdown, one_line
from fleet.model.views.holds import HeldChange

_MARKS = {"create": ("+", "green"), "update": ("~", "yellow"), "delete": ("-", "red")}
_CLUSTERS_SHOWN, _GROUPS_SHOWN, _OBJECTS_SHOWN, _FIELDS_SHOWN, _VALUE_LENGTH = 8, 10, 30, 12, 80
_COMMENT_LENGTH = 60_000
"""GitHub takes 65,536 characters in a comment."""
_SEE_ALL = "-o json has them all"


def text_lines(plan: Json) -> Iterator[Tinted]:
    for placement in plan["placements"]:
        yield Tinted(_title(placement), "bold")
        for verb, field, action in (("added to", "added", "create"), ("removed from", "removed", "delete")):
            if placement[field]:
                yield Tinted(f"  {_MARKS[action][0]} {verb} {_clusters(placement[field])}", _MARKS[action][1])
        yield from (Tinted(f"  {each.text}", each.tint) for each in (*_moves(placement), *_changes(placement)))
        yield from (Tinted(f"  = {hold}", "yellow") for hold in _holds(placement))
        yield from (Tinted(f"  ! {problem}", "red") for problem in placement["problems"])
        yield from (Tinted(f"  {note}", "dim") for note in _notes(placement))
        yield Tinted("", "")
    if plan["hub"]:
        yield Tinted("On the hub", "bold")
        yield from (*object_lines(plan["hub"], "  "), Tinted("", ""))
    yield from (Tinted(note, "dim") for note in plan["notes"])
    yield Tinted(summary(plan), "bold")


def as_markdown(plan: Json) -> str:
    blocks = ["### Fleet plan", summary(plan)]
    problems = [
        f"- **{markdown(name_of(each))}**: {markdown(text)}"
        for each in plan["placements"]
        for text in (*each["problems"], *_holds(each))
    ]
    blocks += ["\n".join(problems[:_OBJECTS_SHOWN])] * bool(problems) + list(map(markdown, plan["notes"]))
    rows = ["| Placement | Added | Removed | Updated |", "|---|---|---|---|"]
    for each in plan["placements"][:50]:
        cells = (name_of(each), *map(_clusters, (each["added"], each["removed"], _updated(each))))
        rows.append(f"| {' | '.join(map(markdown, cells))} |")
    blocks += ["\n".join(rows)] * bool(plan["placements"])
    details = [(_title(each), [*_moves(each), *_changes(each)], _notes(each)) for each in plan["placements"]]
    room = _COMMENT_LENGTH - sum(map(len, blocks))
    details.append(("On the hub", list(object_lines(plan["hub"], "")), []))
    for title, lines, notes in details:
        body = [code_block("\n".join(one_line(each.text) for each in lines))] * bool(lines) + list(map(markdown, notes))
        block = "\n\n".join([f"#### {markdown(title)}", *body])
        if (room := room - len(block)) < 0:
            return "\n\n".join([*blocks, "The rest does not fit in a comment; `-o json` has it all."])
        blocks += [block] * bool(body)
    return "\n\n".join(blocks)


def summary(plan: Json) -> str:
    placements = plan["placements"]
    counts = {noun: sum(len(each[f"{noun}s"]) for each in placements) for noun in ("move", "hold", "problem")}
    ending = "".join(f"; {counted(count, noun)}" for noun, count in counts.items() if count) + "."
    if not plan["changed"]:
        return "No changes" + ending
    added, removed = (sum(len(each[field]) for each in placements) for field in ("added", "removed"))
    updated = sum(len(_updated(each)) for each in placements)
    hub = counted(len(plan["hub"]), "object")
    clusters = f"clusters: {added} added, {removed} removed, {updated} updated"
    return f"Plan: {hub} on the hub, {counted(len(placements), 'placement')}; {clusters}{ending}"


def _title(placement: Json) -> str:
    state = {"create": " (new)", "delete": " (deleted)"}.get(placement["action"], "")
    return f"{placement['kind']} {name_of(placement)}{state}"


def _notes(placement: Json) -> list[str]:
    alike = defaultdict(list)
    for each in placement["leftOut"]:
        alike[each["why"]].append(f"{each['kind']} {name_of(each)}")
    left_out = [
        f"{listed(named, _CLUSTERS_SHOWN)} {'are' if named[1:] else 'is'} left out: {why}."
        for why, named in alike.items()
    ]
    more = [f"More is left out; {_SEE_ALL}."] * bool(left_out[_OBJECTS_SHOWN:])
    return [*placement["notes"], *left_out[:_OBJECTS_SHOWN], *more]


def _updated(placement: Json) -> list[str]:
    changed = {cluster for group in placement["changes"] for cluster in group["clusters"]}
    changed |= {each["cluster"] for each in placement["shares"]}
    return sorted(changed - {*placement["added"], *placement["removed"]})


def _moves(placement: Json) -> Iterator[Tinted]:
    for move in placement["moves"][:_GROUPS_SHOWN]:
        way = f"from {move['from']} to {move['to']}" if move["to"] else f"off {move['from']}"
        yield Tinted(f"> moved {way}: {move['trigger']}, by the policy {move['policy']}", "yellow")
    if rest := placement["moves"][_GROUPS_SHOWN:]:
        yield Tinted(f"and {counted(len(rest), 'more move')}; {_SEE_ALL}", "dim")
    for each in placement["preemptions"][:_OBJECTS_SHOWN]:
        yield Tinted(f"> {each['by']} displaces {each['victim']} on {each['cluster']}", "yellow")
    for each in placement["shares"][:_OBJECTS_SHOWN]:
        before, after = ("(none)" if each[side] is None else each[side] for side in ("before", "after"))
        yield Tinted(f"~ replicas of {each['workload']} on {each['cluster']}: {before} -> {after}", "yellow")
    if rest := placement["shares"][_OBJECTS_SHOWN:]:
        yield Tinted(f"and {counted(len(rest), 'more share')}; {_SEE_ALL}", "dim")


def _holds(placement: Json) -> Iterator[str]:
    for hold in map(HeldChange.from_wire, placement["holds"]):
        yield f"{hold.in_words} on {_clusters(list(hold.clusters))} ({hold.reason}): {hold.message}"
        if hold.token:
            when = "before it is deleted" if placement["action"] == "delete" else "with this change"
            yield f'To confirm it in Git, annotate the placement {when}: {names.CONFIRM_REMOVAL}: "{hold.token}"'


def _changes(placement: Json) -> Iterator[Tinted]:
    for group in placement["changes"][:_GROUPS_SHOWN]:
        yield Tinted(f"on {_clusters(group['clusters'])}:", "")
        yield from object_lines(group["objects"], "  ")
    if rest := placement["changes"][_GROUPS_SHOWN:]:
        yield Tinted(
            f"and on {counted(sum(len(each['clusters']) for each in rest), 'more cluster')}; {_SEE_ALL}", "dim"
        )


def object_lines(changes: list[Json], indent: str) -> Iterator[Tinted]:
    # Deletions first, so that a long list never hides one.
    for change in sorted(changes, key=lambda each: each["action"] != "delete")[:_OBJECTS_SHOWN]:
        mark, tint = _MARKS[change["action"]]
        words = f"{change['kind']} {name_of(change)}"
        if stay := change.get("stays"):
            mark, tint = ("=", "") if stay["certain"] else (mark, tint)
            words += f": stays {stay['why']}"
        if notes := change.get("notes"):
            words += f": {'; '.join(notes)}"
        yield Tinted(f"{indent}{mark} {words}", tint)
        fields = change.get("fields", [])
        for field in fields[:_FIELDS_SHOWN]:
            yield Tinted(f"{indent}    {field['path']}: {' -> '.join(_values(field))}", "")
        if rest := fields[_FIELDS_SHOWN:]:
            yield Tinted(f"{indent}    and {counted(len(rest), 'more field')}", "dim")
    if rest := changes[_OBJECTS_SHOWN:]:
        yield Tinted(f"{indent}and {counted(len(rest), 'more object')}; {_SEE_ALL}", "dim")


def _values(field: Json) -> list[str]:
    """Long values are cut to where they begin to differ."""
    texts = [_shown(field[side]) if side in field else "(none)" for side in ("before", "after")]
    same = next((at for at, (old, new) in enumerate(zip(*texts, strict=False)) if old != new), 0)
    start = same - 20 if same > _VALUE_LENGTH - 20 else 0
    end = start + _VALUE_LENGTH
    return [f"{'...' * bool(start)}{text[start:end]}{'...' * bool(text[end:])}" for text in texts]


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _clusters(clusters: list[str]) -> str:
    return listed(clusters, _CLUSTERS_SHOWN)
