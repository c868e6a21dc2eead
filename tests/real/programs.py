"""Helm and Argo CD, from conda-forge."""

from fleet.sandbox.binaries import downloaded
from fleet.sandbox.packages import Package, Toolset

_PACKAGES = {
    "helm": Package(
        "kubernetes-helm-4.2.0-h519d9b9_0.conda", "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b"
    ),
    "argocd": Package(
        "argocd-cli-3.4.3-ha770c72_0.conda", "168a21319ac98dd1275f133484d08936e771acf57e2de4f2eea80fae611d4fe4"
    ),
}


def path_of(program):
    package = _PACKAGES[program]
    return (
        downloaded(print, Toolset(program, program, (program,), (package,), (package.file.rsplit("-", 2)[0],)))
        / program
    )
