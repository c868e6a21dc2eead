"""CEL expressions that choose clusters."""

import re
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, Self

from fleet.api.quantity import parse_quantity
from fleet.scheduler.amounts import show
from fleet.scheduler.cluster import RESOURCE_PROPERTY, Cluster

_STRING = re.compile(r"""(?s)[rR]("[^"]*"|'[^']*')|"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|//[^\n]*""")
_LOOP_OR_BRACKET = re.compile(r"(?P<loop>\b(all|exists|exists_one|map|filter|optMap|optFlatMap)\s*\()|[()]")
_FIELDS = ("name", "labels", "properties", "taints")
_MOST_LOOPS, _MOST_SUMS = 4, 12
_VERSION = re.compile(r"v?(\d{1,9})(?:\.(\d{1,9}))?(?:\.(\d{1,9}))?(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?")


@dataclass(frozen=True, slots=True)
class Expression:
    text: str
    _program: Any = field(compare=False, repr=False)

    @classmethod
    def compile(cls, text: str) -> Self:
        """Raises ValueError."""
        try:
            return cls(text, _compiled(text))
        except (RuntimeError, ValueError) as error:
            raise ValueError(f"the expression `{text[:100]}` {_fault(error)}") from None

    @property
    def reads_properties(self) -> bool:
        return "properties" in self.text

    def answer(self, cluster: Cluster) -> bool | str:
        """True, false, or why it has no answer for this cluster."""
        variables: dict[str, Any] = {"name": cluster.name, "labels": dict(cluster.labels)}
        variables["properties"] = _properties(cluster, RESOURCE_PROPERTY in self.text) if self.reads_properties else {}
        variables["taints"] = [each._asdict() for each in cluster.taints]
        try:
            result = self._program.eval(data={"cluster": variables})
            value = result.value()
        except (RuntimeError, ValueError) as error:
            value = error
        return value if isinstance(value, bool) else _brief(value) if _is_error(value) else "it is not true or false"


def _is_error(value: object) -> bool:
    return isinstance(value, Exception) or bool(re.match(r"[A-Z_]+: ", str(value)))


def _properties(cluster: Cluster, with_resources: bool) -> dict[str, str]:
    readings = {"total": cluster.capacity, "allocatable": cluster.allocatable, "available": cluster.available}
    resources = {
        f"{RESOURCE_PROPERTY}{kind}-{resource}": show(resource, amount)
        for kind, amounts in (readings.items() if with_resources else ())
        for resource, amount in amounts.items()
    }
    return {**cluster.properties, **resources}


@lru_cache(maxsize=512)
def _compiled(text: str) -> Any:
    from cel_expr_python import cel

    program = _environment().compile(text)
    if program.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
        raise ValueError("must be true or false")
    _check_cost(_STRING.sub("", text))
    for name in set(re.findall(r"\bcluster\s*\.\s*(\w+)", _STRING.sub("", text))) - set(_FIELDS):
        raise ValueError(f"reads cluster.{name}, and a cluster has {', '.join(_FIELDS)}")
    return program


def _check_cost(code: str) -> None:
    """It runs for every cluster on the hub's one thread, and CEL offers no meter. This bounds its time and memory."""
    brackets: list[bool] = []
    loops = 0
    for found in _LOOP_OR_BRACKET.finditer(code):
        if found["loop"] and any(brackets):
            raise ValueError("is too costly, as it has a loop inside a loop")
        loops += bool(found["loop"])
        brackets = brackets[:-1] if found[0] == ")" else [*brackets, bool(found["loop"])]
    if loops > _MOST_LOOPS or code.count("+") > _MOST_SUMS:
        raise ValueError(f"is too costly, with more than {_MOST_LOOPS} loops or {_MOST_SUMS} uses of +")


@cache
def _environment() -> Any:
    # Imported only here, since it is large and most fleets have no expression.
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_optional

    text, number, truth, whole = cel.Type.STRING, cel.Type.DOUBLE, cel.Type.BOOL, cel.Type.INT
    # Kubernetes has types of its own for these. Here a quantity is a number, and a version is bytes that sort rightly.
    version = cel.Type.BYTES

    def function(name: str, returns: Any, impl: Any, *signatures: list[Any], member: bool = False) -> Any:
        overloads = [cel.Overload(f"{name}{n}", returns, each, member, impl) for n, each in enumerate(signatures)]
        return cel.FunctionDecl(name, overloads)

    pairs = [number, number], [version, version]
    functions = [
        function("quantity", number, _quantity, [text]),
        function("semver", version, _version, [text]),
        function("isSemver", truth, lambda each: bool(_VERSION.fullmatch(each)), [text]),
        function("isGreaterThan", truth, lambda a, b: a > b, *pairs, member=True),
        function("isLessThan", truth, lambda a, b: a < b, *pairs, member=True),
        function("compareTo", whole, lambda a, b: (a > b) - (a < b), *pairs, member=True),
        *(
            function(name, whole, lambda each, at=at: int(each[9 * at : 9 * at + 9]), [version], member=True)
            for at, name in enumerate(("major", "minor", "patch"))
        ),
    ]
    variables = {"cluster": cel.Type.Map(text, cel.Type.DYN)}
    return cel.NewEnv(variables=variables, extensions=[ext_optional.ExtOptional()], functions=functions)


@lru_cache(maxsize=4096)
def _quantity(text: str) -> float:
    return float(parse_quantity(text))


@lru_cache(maxsize=4096)
def _version(text: str) -> bytes:
    if (parts := _VERSION.fullmatch(text)) is None:
        raise ValueError(f"{text[:50]!r} is not a version")
    release = "".join((each or "").zfill(9) for each in parts.groups()[:3])
    words = (each.zfill(20) if each.isdigit() else f"~{each}" for each in (parts[4] or "").split("."))
    return (f"{release}-{' '.join(words)}" if parts[4] else f"{release}~").encode()


def _fault(error: Exception) -> str:
    return str(error) if isinstance(error, ValueError) else f"does not compile: {_brief(error)}"


def _brief(error: object) -> str:
    return re.sub(r"^([A-Z_]+: )+(<input>:)?", "", str(error).partition("\n")[0])[:200]
