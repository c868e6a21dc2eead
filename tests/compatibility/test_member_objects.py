"""Today's agent, started on what a release placed, still owns all of it and rewrites none."""

from unittest import mock

import pytest

from fleet.api import names
from fleet.member.objects.desired import Desired
from fleet.member.objects.ownership import is_owned
from fleet.member.works.views import BINDING, AppliedWork, Work
from fleet.setup.link import cluster_uid, link_of
from tests.compatibility.releases import named, of_kind


@pytest.mark.parametrize("member", ["member-1", "member-2"])
def test_what_was_placed_is_owned_and_needs_no_write(release, hub_objects, member):
    objects = release.objects(member)
    works = [Work.of(each) for each in of_kind(hub_objects, "Work")]
    works = [each for each in works if each.meta.namespace == names.member_namespace(member)]
    assert {each.name for each in works} == {each["metadata"]["name"] for each in of_kind(objects, "AppliedWork")}
    for work in works:
        applied = AppliedWork.of(named(objects, "AppliedWork", work.name))
        assert applied.recorded() == applied.may_own() == work.listed == work.reported()
        assert applied.meta.annotations[BINDING] == work.binding
        for manifest in work.manifests:
            _, kind, namespace, name = manifest.identity
            live, desired = (
                named(objects, kind, name, namespace),
                Desired(manifest.parse(), applied.owner, work.strategy),
            )
            assert is_owned(live, applied.owner), manifest.identity
            assert desired.hash == live["metadata"]["annotations"][names.SPEC_HASH], manifest.identity
            assert desired.update(live) is None, manifest.identity


async def test_join_recognises_the_member(release, hub_objects):
    objects = release.objects("member-1")

    async def find(resource, key):
        return named(objects, resource.kind, key.name, key.namespace)

    link = await link_of(mock.Mock(client=mock.Mock(find=find)))
    assert (link.name, link.token) == ("member-1", "redacted")
    assert link.cluster["server"].startswith("https://127.0.0.1:")
    assert link.hub_uid == named(hub_objects, "Namespace", "kube-system")["metadata"]["uid"]
    registered = named(hub_objects, "MemberCluster", "member-1")
    assert cluster_uid(registered) == named(objects, "Namespace", "kube-system")["metadata"]["uid"]
