import codecs
import io
import json

import pytest

from fleet.api.errors import FleetError
from fleet.manifests.reader import MAX_FILE_BYTES, read_manifests, refuse
from fleet.manifests.scalars import resolve
from tests.harness.admission import cases

HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
CLEAN = HEAD + "data:\n  greeting: héllo 😀\n  script: |\n    one\n    \ttwo {{ .x }}\n"
OBJECT = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "a"},
    "data": {"greeting": "héllo 😀", "script": "one\n\ttwo {{ .x }}\n"},
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_manifests([str(tmp_path / name)])

    return read


SAME = {
    "clean": CLEAN,
    "a byte order mark": CLEAN.encode("utf-8-sig"),
    "a byte order mark after cat": "---\n\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "big-endian UTF-16": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "empty documents": f"---\n# Nothing.\n---\n{CLEAN}...\n---\n{{}}\n---\n",
    "JSON with tabs and surrogate pairs": json.dumps(OBJECT, indent="\t"),
    "a JSON array": json.dumps([OBJECT]),
    "a List": json.dumps({"apiVersion": "v1", "kind": "List", "items": [OBJECT]}),
    "a typed list": json.dumps(
        {"apiVersion": "v1", "kind": "ConfigMapList", "items": [{k: OBJECT[k] for k in ("metadata", "data")}]}
    ),
    "an empty List first": "apiVersion: v1\nkind: List\nitems:\n---\n" + CLEAN,
    "a merge that yields to a key": CLEAN.replace("  name: a", "  name: a\n  <<: [{name: b}]"),
}


@pytest.mark.parametrize("content", list(SAME.values()), ids=list(SAME))
def test_files_as_people_save_them_give_the_same_object(read, content):
    found = read(content)
    assert (found.faults, [each.obj for each in found.documents]) == ([], [OBJECT])


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
REFUSED = {
    "a tab": (HEAD + "\tlabels: {}\n", 5, "indented with a tab"),
    "a key twice": (HEAD + "  name: b\n", 5, "name is already on line 4"),
    "a forgotten separator": (HEAD + HEAD, 5, "put a line with ---"),
    "a key twice in JSON": ('{"a": 1,\n"a": 2}', 2, "a is already on line 1"),
    "a template as a value": (HEAD + "data:\n  a: {{ .Values.a }}\n", 6, "template"),
    "a template's condition": (HEAD + "{{- if .Values.a }}\ndata: {}\n{{- end }}\n", 5, "template"),
    "a quoted template in a name": (HEAD.replace("name: a", 'name: "{{ .Release.Name }}"'), 4, "template"),
    "a shell variable in a name": (HEAD.replace("name: a", "name: web-${STAGE}"), 4, "template"),
    "a merge conflict": (HEAD + "<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> b\n", 5, "merge conflict"),
    "Latin-1": ((HEAD + "# é\n").encode("latin-1"), 5, "save the file as UTF-8"),
    "a control character": (HEAD + "a: \x1b[0m\n", 5, "U+001B"),
    "pasted indentation": (HEAD + "\u00a0\u00a0labels: {}\n", 5, "non-breaking"),
    "typographic quotes": (HEAD + "a: \u201c\u201d\n", 5, "typographic"),
    "a pasted space after a key": (HEAD.replace("apiVersion: ", "apiVersion:\u00a0"), 1, "non-breaking"),
    "a Markdown fence": (f"```yaml\n{HEAD}```\n", 1, "Markdown fence"),
    "a custom tag": (HEAD + "a: !vault x\n", 5, "no such tag"),
    "an alias of itself": ("a: &a [*a]\n", 1, "no complete anchor"),
    "an alias bomb": (BOMB, 8, "aliases expand to more than 32 MiB"),
    "deep YAML": ("a: " + "[" * 100_000, 1, "nested more than 100 deep"),
    "deep JSON": ("[" * 100_000, 1, "nested more than 100 deep"),
    "depth through aliases": (f"a: &a {'[' * 60}{']' * 60}\nb: {'[' * 60}*a{']' * 60}\n", 2, "nested more than"),
    "too large": (b"#" * (MAX_FILE_BYTES + 1), 0, "larger than 32 MiB"),
    "prose": ("Just some notes.\n", 1, "not a Kubernetes object"),
    "a misspelt kind": (HEAD.replace("kind", "Kind"), 1, "did you mean kind in place of Kind?"),
    "a number for a name": (HEAD.replace("name: a", "name: 123"), 4, "put it in quotes"),
    "nothing": ("# Soon.\n", 0, "no objects"),
}


@cases(("content", "line", "words"), REFUSED)
def test_bad_input_is_refused_with_its_line_and_cause(read, content, line, words):
    (fault,) = read(content).faults
    assert (fault.line, fault.warning) == (line, False)
    assert words in fault.message


@pytest.mark.parametrize(
    ("content", "words"), [('{\n"a": 1,\n}', "comma"), ('{\n// Why.\n"a": 1}', "no comments"), ('{\n"a": NaN}', "NaN")]
)
def test_what_json_does_not_allow_is_named(read, content, words):
    (fault,) = read(content, "a.json").faults
    assert (fault.line, words in fault.message) == (2, True)


def test_an_error_never_quotes_a_value(read):
    with pytest.raises(FleetError, match=r"a\.yaml:\d: ") as raised:
        refuse(read(HEAD + 'stringData:\n  password: "hunter2\n  other: hunter3: x\n').faults)
    assert "hunter" not in str(raised.value)


def test_lines_are_kept_in_yaml_in_json_and_in_lists(read):
    (in_yaml,) = read("# Title\n---\n" + CLEAN).documents
    (in_json,) = read(json.dumps({"kind": "List", "items": [OBJECT]}, indent=1), "a.json").documents
    assert [each.line_of(("data", "script")) for each in (in_yaml, in_json)] == [9, 12]
    assert in_yaml.line_of(("metadata", "absent")) == 5


def test_an_alias_is_a_copy(read):
    (document,) = read(HEAD + "  labels: &labels {a: b}\n  annotations: *labels\n").documents
    document.obj["metadata"]["labels"].clear()
    assert document.obj["metadata"]["annotations"] == {"a": "b"}


def test_a_folder_is_read_as_kubectl_reads_it(tmp_path):
    for name in ("a.yaml", "b.yml", "notes.md", "kustomization.yaml", "sub/c.yaml", ".git/d.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(HEAD.replace("name: a", f"name: {name}"))
    flat = read_manifests([str(tmp_path), str(tmp_path / "a.yaml")])
    assert [each.id.name for each in flat.documents] == ["a.yaml", "b.yml"]
    assert [(fault.warning, "-R" in fault.message) for fault in flat.faults] == [(True, False), (True, True)]
    deep = read_manifests([str(tmp_path)], recursive=True)
    assert [each.id.name for each in deep.documents] == ["a.yaml", "b.yml", "sub/c.yaml"]


def test_standard_input_takes_objects_one_after_another(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(2 * json.dumps(OBJECT).encode())))
    assert [(each.file, each.obj) for each in read_manifests(["-"]).documents] == [("<stdin>", OBJECT)] * 2


SCALARS = {"no": False, "Y": True, "~": None, "0644": 420, "0x1F": 31, "1_000": 1000, "1e3": 1000, "1.0": 1, ".5": 0.5}


def test_unquoted_values_are_read_as_kubectl_reads_them():
    assert {text: repr(resolve(text)) for text in SCALARS} == {text: repr(value) for text, value in SCALARS.items()}
    texts = ["2026-01-01", "12:30", "1.2.3", "500m", "=", "-"]
    assert list(map(resolve, texts)) == texts
