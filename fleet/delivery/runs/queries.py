"""Puts a cluster's name and labels into a PromQL query, where they stay text."""

import re
from collections.abc import Mapping

from fleet.api.errors import FleetError

_PREFIX = "${MEMBER-"
_VARIABLE = re.compile(r"\$\{MEMBER-CLUSTER-(?:NAME|LABEL-KEY-(?P<key>[^}]+))\}")
_STRING_OR_COMMENT = re.compile(
    r"""(?P<regex>[=!]~\s*)?(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)|#[^\n]*""", re.DOTALL
)


class BadQuery(FleetError):
    pass


def is_per_cluster(query: str) -> bool:
    return any(_VARIABLE.search(each["string"] or "") for each in _STRING_OR_COMMENT.finditer(query))


def check(query: str) -> None:
    if _PREFIX in _VARIABLE.sub("", query):
        raise BadQuery("its variables are ${MEMBER-CLUSTER-NAME} and ${MEMBER-CLUSTER-LABEL-KEY-<key>}")
    if _PREFIX in _STRING_OR_COMMENT.sub("", query):
        raise BadQuery('a variable must be inside quotes, as in up{cluster="${MEMBER-CLUSTER-NAME}"}')


def for_cluster(query: str, cluster: str, labels: Mapping[str, str]) -> str:
    """Raises BadQuery if the cluster lacks a label."""

    def fill(literal: re.Match[str]) -> str:
        def text(variable: re.Match[str]) -> str:
            if (value := labels.get(variable["key"]) if variable["key"] else cluster) is None:
                raise BadQuery(f"the cluster has no label {variable['key']}")
            return _escaped(re.escape(value) if literal["regex"] else value, literal["string"][0])

        return _VARIABLE.sub(text, literal[0]) if literal["string"] else literal[0]

    return _STRING_OR_COMMENT.sub(fill, query)


def _escaped(value: str, quote: str) -> str:
    if quote != "`":
        return value.replace("\\", "\\\\").replace(quote, f"\\{quote}").replace("\n", "\\n")
    if quote in value:
        raise BadQuery("a value with a backquote cannot stand between backquotes")
    return value
