"""All checks, over all that was read."""

from fleet.manifests.documents import Fault
from fleet.manifests.reader import Manifests
from fleet.validation.objects import object_faults
from fleet.validation.references import reference_faults


def validate(manifests: Manifests, namespace: str = "default") -> list[Fault]:
    """In the order of files and lines."""
    faults, sound = list(manifests.faults), []
    for document in manifests.documents:
        faults += (own := object_faults(document))
        if all(fault.warning for fault in own):
            sound.append(document)
    return sorted({*faults, *reference_faults(sound, namespace)})
