from fleet.runtime.credentials import Kubeconfig
from fleet.runtime.renewal import Renewal
from fleet.sandbox.credentials import Access, write_certificates, write_kubeconfig


async def test_a_renewal_does_not_follow_the_kubeconfig_to_another_server(tmp_path):
    def save(server):
        return write_kubeconfig(tmp_path / "config", tmp_path / "ca.crt", {"default": Access(server, "token")})

    write_certificates(tmp_path)
    kubeconfig = Kubeconfig(save("https://hub.invalid"))
    renewal = Renewal(kubeconfig, first := await kubeconfig.load())
    save("https://other.invalid")
    await renewal.renew(first)
    assert (renewal.credentials, "now names https://other.invalid" in str(renewal.failure)) == (first, True)
