import pytest

from fleet.runtime.proxies import proxy_for

PROXY = "http://proxy.example:3128"


@pytest.mark.parametrize(
    ("host", "no_proxy", "direct"),
    [
        ("hub.example", "", False),
        ("hub.example", "*", True),
        ("hub.example", "other, HUB.example", True),
        ("api.hub.example", "hub.example", True),
        ("api.hub.example", "*.hub.example", True),
        ("hub.example", ".hub.example", False),
        ("github.example", "hub.example", False),
        ("hub.example:6443", "hub.example:6443", True),
        ("hub.example:6443", "hub.example:443", False),
        ("192.0.2.1", "192.0.2.0/24", True),
        ("192.0.2.1", "192.0.2.1:443", True),
        ("192.0.2.1", "192.0.2.128/25", False),
        ("[2001:db8::1]", "2001:db8::/32", True),
        ("[2001:db8::1]", "[2001:db8::1]:443", True),
        ("127.0.0.2:6443", "", True),
        ("[::1]:6443", "", True),
        ("localhost:6443", "", True),
    ],
)
def test_no_proxy_is_read_as_kubectl_reads_it(host, no_proxy, direct):
    assert proxy_for(f"https://{host}", {"HTTPS_PROXY": PROXY, "no_proxy": no_proxy}) == (None if direct else PROXY)


def test_the_variable_goes_by_the_servers_scheme_and_needs_none_of_its_own():
    assert proxy_for("https://hub.example", {"HTTP_PROXY": PROXY}) is None
    assert proxy_for("https://hub.example", {"https_proxy": "proxy.example:3128"}) == PROXY
