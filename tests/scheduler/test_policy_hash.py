import hashlib

import pytest

from fleet.api.policy_hash import policy_hash

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

CASES = {
    "an absent policy": (None, "null"),
    "N and empty fields are left out": (
        {"numberOfClusters": 3, "clusterNames": [], "tolerations": [], "requests": {}, "placementType": "PickN"},
        '{"placementType":"PickN"}',
    ),
    "fields come in Go's order and label keys sorted": (
        {
            "tolerations": [{"effect": "", "operator": "Exists", "key": "k"}],
            "affinity": {
                "clusterAffinity": {
                    PREFERRED: [{"preference": {}, "weight": 0}],
                    REQUIRED: {"clusterSelectorTerms": [{"labelSelector": {"matchLabels": {"b": "", "a": "1"}}}]},
                }
            },
        },
        f'{{"affinity":{{"clusterAffinity":{{"{REQUIRED}":{{"clusterSelectorTerms":[{{"labelSelector":{{"matchLabels":'
        f'{{"a":"1","b":""}}}}}}]}},"{PREFERRED}":[{{"weight":0,"preference":{{}}}}]}}}},'
        '"tolerations":[{"key":"k","operator":"Exists"}]}',
    ),
    "an empty required list stays": (
        {"affinity": {"clusterAffinity": {REQUIRED: {"clusterSelectorTerms": []}}}},
        f'{{"affinity":{{"clusterAffinity":{{"{REQUIRED}":{{"clusterSelectorTerms":[]}}}}}}}}',
    ),
    "extensions follow KubeFleet's fields": (
        {"groups": ["g"], "requests": {"memory": "1Gi", "cpu": "8"}, "profile": "pack", "placementType": "PickAll"},
        '{"placementType":"PickAll","profile":"pack","requests":{"cpu":"8","memory":"1Gi"},"groups":["g"]}',
    ),
}


def test_the_hash_of_pick_all_equals_kubefleets():
    digest = "8cc57dee59684ff88766e26936c8fb125f4bde234a2beb5c54aded4569db0d5a"
    assert policy_hash({"placementType": "PickAll"}) == digest


@pytest.mark.parametrize(("policy", "text"), CASES.values(), ids=CASES.keys())
def test_the_hashed_text(policy, text):
    assert policy_hash(policy) == hashlib.sha256(text.encode()).hexdigest()
