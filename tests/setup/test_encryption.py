"""What the API server's metrics tell about encryption at rest."""

import pytest

from fleet.setup.encryption import unencrypted

WORKS = "works.placement.kubernetes-fleet.io"


def metrics(*labels):
    lines = [f"apiserver_storage_transformation_operations_total{{{each}}} 3" for each in labels]
    return "\n".join(["# HELP", "apiserver_storage_size_bytes 1", *lines])


def encrypting(resource, prefix="k8s:enc:aescbc:v1:"):
    return f'resource="{resource}",status="OK",transformation_type="to_storage",transformer_prefix="{prefix}"'


CASES = {
    "nothing is encrypted": (metrics(), [], True),
    "identity comes first": (metrics(encrypting(WORKS, "identity")), [WORKS], True),
    "only Secrets are": (metrics(encrypting("secrets")), [WORKS], True),
    "Secrets are, and no Work exists yet": (metrics(encrypting("secrets")), [], False),
    "Works are": (metrics(encrypting(WORKS)), [WORKS], False),
    "the server names no kinds": (metrics('transformer_prefix="k8s:enc:kms:v2:"'), [WORKS], False),
    "the server has no storage metrics": ("# HELP\napiserver_request_total 1", [WORKS], False),
}


@pytest.mark.parametrize(("text", "stored", "warns"), CASES.values(), ids=CASES)
def test_whether_works_are_known_to_be_unencrypted(text, stored, warns):
    assert (WORKS in unencrypted(text, stored)) == warns
