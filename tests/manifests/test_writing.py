import runpy

import yaml

from fleet.manifests import writing


def test_yaml_is_written_by_a_pyyaml_that_was_built_without_libyaml(monkeypatch):
    monkeypatch.delattr(yaml, "CSafeDumper", raising=False)
    assert runpy.run_path(writing.__file__)["as_yaml"]({"answer": "y"}) == "answer: 'y'\n"
