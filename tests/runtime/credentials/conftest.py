import ssl
import tempfile

import pytest

from fleet.runtime import credentials
from fleet.runtime.credentials import Kubeconfig
from fleet.sandbox.credentials import write_certificates


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for variable in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "POD_NAMESPACE"):
        monkeypatch.delenv(variable, raising=False)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setattr(credentials, "_SERVICE_ACCOUNT", tmp_path / "account")
    # Reading the system's authorities takes longer than all of these tests.
    monkeypatch.setattr(ssl.SSLContext, "load_default_certs", lambda *_: None)
    write_certificates(tmp_path)


@pytest.fixture
def load(tmp_path):
    def load(text, context=None):
        (tmp_path / "config").write_text(text)
        return Kubeconfig(tmp_path / "config", context).load()

    return load
