"""`fleetctl export`."""

import json

from fleet.cli import flags
from fleet.cli.output import emit, note


def export(kubeconfig: flags.KubeconfigPath = None, context: flags.Context = None) -> None:
    """Print the hub's state as JSON, for `fleetctl plan --fleet FILE`.

    The values of Secrets are replaced by digests. All other objects that could be placed are included whole.
    """
    from fleet.cli.connection import with_client
    from fleet.planning.capture import capture
    from fleet.planning.digests import without_secrets

    state = without_secrets(with_client(kubeconfig, context, capture))
    emit(json.dumps(state.to_wire(), separators=(",", ":")))
    if state.unreadable:
        note(f"warning: left out, as they could not be listed: {', '.join(state.unreadable)}")
