"""Prints reports on runs."""

from collections.abc import Sequence

from fleet.api.meta import Json, Key
from fleet.cli import output
from fleet.cli.output import Cell, Tinted

_TINTS = {
    **dict.fromkeys(("Succeeded", "Good"), "green"),
    **dict.fromkeys(("Failed", "Stuck", "Bad"), "red"),
    **dict.fromkeys(("Waiting", "Stopped", "Unproven", "NoData"), "yellow"),
}


class Display:
    """The first report in full, and of each later one what has changed."""

    def __init__(self, format_: str, *, stream: bool = False) -> None:
        self._format, self._stream = format_, stream
        self._last: Json | None = None
        self._headline: tuple[str, str] | None = None
        self._rows: list[list[Cell]] = []
        self._measured: dict[tuple[str, str], list[Json]] = {}
        self._table = output.Table(["STAGE", "STATUS".ljust(len("Succeeded")), "CLUSTERS", "WAITING FOR"])

    def show(self, report: Json) -> None:
        if report == self._last:
            return
        if self._format in ("json", "yaml"):
            output.data(report, self._format, stream=self._stream)
        elif self._last is None:
            self._print_headline(report)
            self._print_rows(report)
            self._print_measurements(report)
        else:
            self._print_rows(report)
            self._print_measurements(report)
            if report["phase"] not in ("Updating", "Waiting") or report["message"]:
                self._print_headline(report)
        self._last = report

    def _print_headline(self, report: Json) -> None:
        phase, message = report["phase"], report["message"]
        if (phase, message) != self._headline:
            self._headline = phase, message
            revision = f", revision {report['revision']}" if report["revision"] else ""
            subject = f"{Key(report['namespace'], report['name'])} ({report['placement']}{revision}): "
            output.line(subject, _tinted(phase), f". {message}" if message else "")

    def _print_rows(self, report: Json) -> None:
        rows: list[list[Cell]] = []
        for stage in report["stages"]:
            rows.append([stage["name"], _tinted(stage["phase"]), _count([stage]), "; ".join(stage["waitingFor"])])
            for cluster in stage["clusters"] if self._format == "wide" else ():
                rows.append([f"  {cluster['name']}", _tinted(cluster["phase"]), None, cluster["message"]])
        if changed := [row for at, row in enumerate(rows) if at >= len(self._rows) or row != self._rows[at]]:
            self._table.print(changed)
        self._rows = rows

    def _print_measurements(self, report: Json) -> None:
        for stage in report["stages"]:
            for analysis in stage["analyses"]:
                known = self._measured.setdefault((stage["name"], analysis["query"]), [])
                new = [each for each in analysis["measurements"] if each not in known]
                if new and not known:
                    output.line(f"Analysis of {stage['name']}: {' '.join(analysis['query'].split())}")
                for each in new:
                    result = Tinted(each["result"].ljust(len("NoData")), _TINTS.get(each["result"], ""))
                    output.line(f"  {each['time'][:19]}Z  ", result, f"  {each['message']}")
                known += new


def show_all(reports: Sequence[Json], format_: str) -> None:
    if format_ in ("json", "yaml"):
        output.data(reports, format_)
    elif reports:
        rows = ([r["name"], r["placement"], r["revision"], _tinted(r["phase"]), _count(r["stages"])] for r in reports)
        output.table(["NAME", "PLACEMENT", "REVISION", "STATUS", "CLUSTERS"], rows)
    else:
        output.note("There are no runs. Start one with `fleetctl run start`.")


def _count(stages: Sequence[Json]) -> str:
    phases = [cluster["phase"] for stage in stages for cluster in stage["clusters"]]
    skipped = f" ({phases.count('Skipped')} skipped)" if "Skipped" in phases else ""
    return f"{phases.count('Succeeded')}/{len(phases)}{skipped}"


def _tinted(phase: str) -> Tinted:
    return Tinted(phase, _TINTS.get(phase, ""))
