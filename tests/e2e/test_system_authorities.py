"""With no client CA named, clients are verified against the system's CAs."""

import pytest
from test_web_security import IDENTITY, MUTUAL, Site


@pytest.fixture
def site(lab, monkeypatch):
    """The system trusts "public", and not the site's own "ca"."""
    site = Site(lab)
    site.issue("public")
    site.issue("customer", "public", "subjectAltName=DNS:customer.test")
    monkeypatch.setenv("SSL_CERT_FILE", str(site.folder / "public.crt"))
    return site


@pytest.mark.parametrize(
    "policy, admits_anonymous",
    [("VerifyClientCertIfGiven", True), ("RequireAndVerifyClientCert", False)],
)
def test_only_certificates_that_the_system_trusts_pass(site, policy, admits_anonymous):
    site.serve(tls_server_config={**IDENTITY, "client_auth_type": policy})
    assert site.get(site.client("customer")).status == 200
    assert site.get(site.client("client")) is None
    assert (site.get(site.client()) is not None) == admits_anonymous


def test_a_file_that_loses_its_client_ca_does_not_let_the_systems_in(site):
    site.serve(tls_server_config=MUTUAL)
    site.configure(tls_server_config={**IDENTITY, "client_auth_type": MUTUAL["client_auth_type"]})
    site.exporter.wait_until(
        lambda: site.get(site.client("customer")) or "needs a restart" in site.exporter.log,
        "a refusal",
    )
    assert site.get(site.client("customer")) is None
    assert site.get(site.client("client")).status == 200
