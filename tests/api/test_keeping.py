"""Which objects stay on a member, judged from one object."""

import pytest

from fleet.api import names
from fleet.api.keeping import Reason, forecast, reason_to_stay


def obj(kind, keep=None, api_version="v1", **fields):
    annotations = {} if keep is None else {names.KEEP: keep}
    return {"apiVersion": api_version, "kind": kind, "metadata": {"annotations": annotations}, **fields}


CLAIM, BOUND = "PersistentVolumeClaim", {"status": {"phase": "Bound"}}
CRD = obj("CustomResourceDefinition", api_version="apiextensions.k8s.io/v1")
ALLOWING = obj("Namespace", "false")
FORECASTS = {
    "configuration": (obj("ConfigMap"), None, False, None),
    "asked to stay": (obj("ConfigMap", "true"), None, False, (True, Reason.REQUESTED)),
    "asked in other words": (obj("ConfigMap", "yes"), None, False, (True, Reason.REQUESTED)),
    "asked against its namespace": (obj("ConfigMap", "true"), ALLOWING, False, (True, Reason.REQUESTED)),
    "in a namespace that stays": (obj("ConfigMap"), obj("Namespace", "true"), False, None),
    "a volume": (obj("PersistentVolume"), None, False, (True, Reason.VOLUME)),
    "a volume that may go": (obj("PersistentVolume", "false"), None, False, None),
    "a claim": (obj(CLAIM), None, False, (False, Reason.BOUND_CLAIM)),
    "a claim whose namespace allows it": (obj(CLAIM), ALLOWING, False, None),
    "a custom kind named like a claim": (obj(CLAIM, api_version="example.com/v1"), None, False, None),
    "a namespace": (obj("Namespace"), None, False, (False, Reason.HOLDS_DATA)),
    "a CRD": (CRD, None, False, (False, Reason.HAS_INSTANCES)),
    "compared": (obj("ConfigMap"), None, True, (False, Reason.ONLY_COMPARED)),
    "compared, and may go": (obj("ConfigMap", "false"), None, True, None),
    "malformed": ({"metadata": {"annotations": ["a"]}}, None, False, None),
}


@pytest.mark.parametrize(("manifest", "namespace", "report_diff", "expected"), FORECASTS.values(), ids=FORECASTS)
def test_what_a_manifest_tells(manifest, namespace, report_diff, expected):
    found = forecast(manifest, namespace, report_diff=report_diff)
    assert (found and found[:2]) == expected


LIVE = {
    "a pending claim": (obj(CLAIM, status={"phase": "Pending"}), None),
    "a bound claim": (obj(CLAIM, **BOUND), Reason.BOUND_CLAIM),
    "a claim that is being bound": (obj(CLAIM, spec={"volumeName": "disk"}), Reason.BOUND_CLAIM),
    "a bound claim that may go": (obj(CLAIM, "false", **BOUND), None),
    "another kind with that phase": (obj("Widget", api_version="example.com/v1", **BOUND), None),
    "a namespace": (obj("Namespace"), None),
}


@pytest.mark.parametrize(("live", "expected"), LIVE.values(), ids=LIVE)
def test_what_a_live_object_tells(live, expected):
    assert reason_to_stay(live) == expected
