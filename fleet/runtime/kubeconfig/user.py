"""A kubeconfig's user entry. What Fleet cannot honour is refused, so that it never acts as someone else."""

import re
from urllib.parse import quote

from fleet.runtime.kubeconfig.cluster import Cluster
from fleet.runtime.kubeconfig.exec_plugin import ask_plugin
from fleet.runtime.kubeconfig.fields import Fields, Unusable
from fleet.runtime.kubeconfig.identity import Identity

_CERTIFICATE = ("client-certificate", "client-certificate-data", "client-key", "client-key-data")
_CREDENTIALS = ("token", "tokenFile", "exec", "auth-provider", *_CERTIFICATE)
_KNOWN = {*_CREDENTIALS, "as", "as-uid", "as-groups", "as-user-extra", "username", "password", "extensions"}
_USE_ANOTHER = "use a token, a client certificate or an exec plugin"


async def identity_of(user: Fields, cluster: Cluster) -> Identity:
    _refuse_unsupported(user)
    if all(user.values.get(key) in (None, "") for key in _CREDENTIALS):
        return Identity()
    if not cluster.uses_tls:
        raise Unusable(
            f"the credentials of {user.owner} would be sent unencrypted",
            "use an https address, or a context with no user",
        )
    token = _token(user) or _oidc_token(user)
    identity = Identity(token, user.file_or_data("client-certificate"), user.file_or_data("client-key"))
    if identity.token or identity.certificate:  # As in client-go, these win over a plugin.
        return identity
    if user.has("exec"):
        return await ask_plugin(user.section("exec"), cluster)
    raise Unusable(f"the credentials of {user.owner} are empty")


def impersonation_headers(user: Fields) -> tuple[tuple[str, str], ...]:
    headers = [("Impersonate-Uid", user.text("as-uid"))] if user.has("as-uid") else []
    headers += [("Impersonate-Group", group) for group in user.texts("as-groups")]
    extra = user.section("as-user-extra")
    for key in extra.values:
        headers += [(f"Impersonate-Extra-{quote(str(key), safe='')}", value) for value in extra.texts(key)]
    if not headers and not user.has("as"):
        return ()
    if not user.text("as").strip():
        raise Unusable(f"{user.owner} impersonates without naming a user", "name one in `as`")
    headers.insert(0, ("Impersonate-User", user.text("as")))
    if not all(value.isprintable() for _, value in headers):
        raise Unusable(f"{user.owner} impersonates a name with a control character in it")
    return tuple(headers)


def _refuse_unsupported(user: Fields) -> None:
    for key, value in user.values.items():
        if key not in _KNOWN:
            # A slip such as `{token:secret}` turns a credential into a key, so only a plausible name is shown.
            shown = f" `{key}`" if value is not None and re.fullmatch(r"[A-Za-z_-]{1,30}", str(key)) else ""
            raise Unusable(f"{user.owner} has an unknown field{shown}", "correct or remove it")
    if user.has("username") or user.has("password"):
        raise Unusable(f"{user.owner} has a username or password, which Kubernetes no longer takes", _USE_ANOTHER)
    if user.has("auth-provider") and user.has("exec"):
        raise Unusable(f"{user.owner} has both `auth-provider` and `exec`", "remove one of them")
    if user.has("auth-provider") and user.section("auth-provider").text("name") != "oidc":
        raise Unusable(f"{user.owner} has an `auth-provider` other than oidc", _USE_ANOTHER)


def _token(user: Fields) -> str:
    """The file wins, as it may be newer. `token` stands in while the file is unreadable or empty."""
    inline = user.text("token").strip()
    if not user.has("tokenFile"):
        return inline
    try:
        return user.file("tokenFile").decode(errors="replace").strip() or inline
    except Unusable:
        if not inline:
            raise
        return inline


def _oidc_token(user: Fields) -> str:
    if not user.has("auth-provider"):
        return ""
    if token := user.section("auth-provider").section("config").text("id-token").strip():
        return token
    raise Unusable(f"{user.owner} has no OIDC `id-token`", "run a kubectl command to fetch one, or use an exec plugin")
