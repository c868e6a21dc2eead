"""What proves to an API server who we are."""

from dataclasses import dataclass, field

from fleet.runtime.kubeconfig.fields import Unusable


@dataclass(frozen=True, slots=True)
class Identity:
    token: str = field(default="", repr=False)
    certificate: bytes = b""
    key: bytes = field(default=b"", repr=False)
    expires_at: float | None = None

    def __post_init__(self) -> None:
        if not self.token.isprintable():
            raise Unusable("its token has a line break or another control character in it")
        if bool(self.certificate) != bool(self.key):
            raise Unusable("it gives only one of a client certificate and its key", "give both or neither")
