"""Merge patches, images, overrides by label and restarts, as a cluster gets them."""

import orjson
import pytest

from fleet.api import names
from fleet.api.canonical import canonical_json
from fleet.api.meta import Key, Meta
from fleet.model.overrides.images import rewrite_images
from fleet.model.overrides.merge_patch import BadPatch, merged
from fleet.model.overrides.patching import OverrideFailed
from fleet.model.views.override import OverrideSnapshot, OverrideSpec
from fleet.model.works.render import CannotRender, Destination, render
from fleet.model.works.restarts import note_secret_revisions
from fleet.planning.contents import _revision
from tests.harness.builders import config_map, deployment, manifest, namespace, selector

A, B = {"name": "a", "image": "a:1"}, {"name": "b", "image": "b:1"}
MERGES = {
    "a missing map": ({}, {"metadata": {"labels": {"a": "b"}}}, {"metadata": {"labels": {"a": "b"}}}),
    "null": ({"a": 1, "b": 2}, {"a": None, "c": None}, {"b": 2}),
    "by name": (
        {"containers": [A, B]},
        {"containers": [B | {"image": "b:2"}]},
        {"containers": [A, B | {"image": "b:2"}]},
    ),
    "a new element": ({"containers": [A]}, {"containers": [B]}, {"containers": [A, B]}),
    "a deleted one": ({"containers": [A, B]}, {"containers": [{"name": "a", "$patch": "delete"}]}, {"containers": [B]}),
    "a replaced list": ({"containers": [A]}, {"containers": [B, {"$patch": "replace"}]}, {"containers": [B]}),
    "a replaced map": ({"m": {"a": 1}}, {"m": {"$patch": "replace", "b": 2}}, {"m": {"b": 2}}),
    "a plain list": ({"args": ["a"]}, {"args": ["b"]}, {"args": ["b"]}),
    "a port": (
        {"spec": {"ports": [{"port": 80, "protocol": "TCP"}]}},
        {"spec": {"ports": [{"port": 80, "name": "x"}]}},
        {"spec": {"ports": [{"port": 80, "protocol": "TCP", "name": "x"}]}},
    ),
}


@pytest.mark.parametrize(("before", "patch", "after"), MERGES.values(), ids=MERGES)
def test_a_merge_patch(before, patch, after):
    assert merged(before, patch) == after


@pytest.mark.parametrize(
    ("patch", "words"), [({"containers": [{"image": "x"}]}, "lacks its name"), ({"$patch": "drop"}, "directives")]
)
def test_a_bad_merge_patch_is_explained(patch, words):
    with pytest.raises(BadPatch, match=words):
        merged({"containers": [A]}, patch)


@pytest.mark.parametrize(
    ("image", "rewritten"),
    [
        ("nginx:1", "mirror/library/nginx:1"),
        ("docker.io/nginx", "mirror/library/nginx"),
        ("team/app@sha256:1", "mirror/team/app@sha256:1"),
        ("docker.io/team/app", "mirror/team/app"),
        ("quay.io/team/app", "quay.io/team/app"),
        ("localhost/app", "localhost/app"),
        ("host:5000/app", "host:5000/app"),
    ],
)
def test_images_are_rewritten_in_any_pod_template(image, rewritten):
    def custom(image):
        pod = {"spec": {"containers": [{"image": image}], "initContainers": [{"image": image}]}}
        return {"spec": {"workers": [{"template": pod}]}}

    rewrite_images(subject := custom(image), [{"from": "docker.io/", "to": "mirror/"}])
    assert subject == custom(rewritten)


def revision_of(*objects, previous=None, index=0):
    bodies = list(map(canonical_json, objects))
    return _revision(Key("", "p"), bodies, note_secret_revisions(previous, bodies, index))


def override(target, space="n", **rule):
    rules = [{"clusterSelector": {"clusterSelectorTerms": []}, **rule}]
    spec = {"resourceSelectors" if space else "clusterResourceSelectors": [target], "policy": {"overrideRules": rules}}
    return OverrideSnapshot(
        Meta.of({"metadata": {"name": "o-0"}}), Key(space, "o"), 0, True, OverrideSpec.of(spec, space)
    )


def delivered(revision, *overrides):
    works = render(revision, Destination("c", {}, overrides))
    return {each["metadata"]["name"]: each for work in works for each in orjson.loads(work.manifests)}


WEB = {"labelSelector": {"matchLabels": {"tier": "web"}}}


@pytest.mark.parametrize(
    ("target", "space", "left"),
    [
        (selector("ConfigMap"), "n", "n m c"),
        (selector("ConfigMap", **WEB), "n", "n m b c"),
        (selector("Namespace", **WEB), "", "n a b"),
    ],
)
def test_an_override_selects_by_label_or_by_kind(target, space, left):
    web = {"labels": {"tier": "web"}}
    objects = (
        namespace("n"),
        namespace("m", **web),
        config_map("a", "n", **web),
        config_map("b", "n"),
        config_map("c", "m"),
    )
    assert " ".join(delivered(revision_of(*objects), override(target, space, overrideType="Delete"))) == left


def test_a_merge_patch_cannot_move_an_object():
    with pytest.raises(OverrideFailed, match="identity"):
        delivered(
            revision_of(config_map("a", "n")),
            override(selector("ConfigMap"), mergePatch={"metadata": {"namespace": "x"}}),
        )


@pytest.mark.parametrize(
    ("annotation", "value"), [(names.WAVE, "first"), (names.MEMBER_FIELDS, "spec.replicas"), (names.RECREATE, "true")]
)
def test_a_mistyped_annotation_ships_nothing(annotation, value):
    with pytest.raises(CannotRender, match=f"{annotation} of ConfigMap n/a"):
        delivered(revision_of(config_map("a", "n", annotations={annotation: value})))


def app(setting="1", password="MQ==", other="1", **labels):
    web = deployment("web", "n", annotations={names.RESTART_ON_CHANGE: "true"})
    web["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [
        {"configMapRef": {"name": "a"}},
        {"secretRef": {"name": "s"}},
    ]
    secret = manifest("v1", "Secret", "s", "n", labels=labels, data={"password": password})
    return web, secret, config_map("a", "n", {"key": setting}, labels=labels), config_map("b", "n", {"key": other})


def mark_in(revision, *overrides):
    return delivered(revision, *overrides)["web"]["spec"]["template"]["metadata"]["annotations"][names.CONFIG_VERSION]


@pytest.mark.parametrize(
    ("change", "restarts"),
    [({"setting": "2"}, True), ({"password": "Mg=="}, True), ({"other": "2"}, False), ({"label": "x"}, False)],
)
def test_pods_restart_when_what_they_use_changes(change, restarts):
    first = revision_of(*app())
    assert (mark_in(revision_of(*app(**change), previous=first, index=1)) != mark_in(first)) == restarts


@pytest.mark.parametrize("kind", ["ConfigMap", "Secret"])
def test_pods_restart_when_an_override_changes_it(kind):
    assert mark_in(revision_of(*app()), override(selector(kind), mergePatch={"data": {"x": "eA=="}})) != mark_in(
        revision_of(*app())
    )


def test_they_restart_for_a_label_that_a_secret_reads_and_not_for_an_override_that_leaves_it_alone():
    def mark_for(rule, **labels):
        (work,) = render(revision_of(*app()), Destination("c", labels, [override(selector("Secret"), **rule)]))
        return orjson.loads(work.manifests)[0]["spec"]["template"]["metadata"]["annotations"][names.CONFIG_VERSION]

    regional = {"mergePatch": {"stringData": {"db": "${MEMBER-CLUSTER-LABEL-KEY-region}"}}}
    assert (
        mark_for(regional, region="eu") == mark_for(regional, region="eu", other="x") != mark_for(regional, region="us")
    )
    assert mark_for({"mergePatch": {"metadata": {"labels": {"a": "b"}}}}) == mark_in(revision_of(*app()))


def test_a_misspelt_container_is_not_added():
    patch = {"spec": {"template": {"spec": {"containers": [{"name": "mian", "args": ["a"]}]}}}}
    with pytest.raises(OverrideFailed, match="names the container mian"):
        delivered(revision_of(deployment("web", "n")), override(selector("Deployment", group="apps"), mergePatch=patch))


def test_the_mark_says_nothing_of_a_secrets_values():
    assert mark_in(revision_of(*app(password="MQ=="))) == mark_in(revision_of(*app(password="Mg==")))
