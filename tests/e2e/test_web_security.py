"""--web.config.file, with real TLS clients and a real Prometheus."""

import base64
import http.client
import json
import socket
import ssl
import subprocess

import pytest

from simulation import free_port
from simulation.prometheus import scrape_job
from simulation.waiting import TIMEOUT

PASSWORD = "right"
HASH = "$2y$04$abcdefghijklmnopqrstuuFmEfrkTQnczNzw475xE2VhDrK1uwJiC"
IDENTITY = {"cert_file": "server.crt", "key_file": "server.key"}
MUTUAL = {**IDENTITY, "client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": "ca.crt"}
PATHS = ["/metrics", "/", "/sd", "/-/healthy", "/-/ready", "/api/v1/status", "/nowhere"]


class Site:
    """A folder with certificates and web.yml."""

    def __init__(self, lab):
        self.lab = lab
        self.folder = lab.new_directory("site")
        self.issue("ca")
        self.issue("server", "ca", "subjectAltName=IP:127.0.0.1,IP:::1")
        self.issue("client", "ca", "subjectAltName=DNS:prometheus.test")

    def issue(self, name, issuer=None, extension="basicConstraints=critical,CA:TRUE"):
        command = (
            "openssl req -x509 -config /dev/null -days 2 -noenc -newkey ec "
            f"-pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} -addext {extension} "
            f"-keyout {name}.key -out {name}.crt"
        )
        if issuer:
            command += f" -CA {issuer}.crt -CAkey {issuer}.key"
        if "CA:TRUE" in extension:
            command += " -addext keyUsage=keyCertSign"  # Python 3.13 insists on it.
        subprocess.run(command.split(), cwd=self.folder, check=True, capture_output=True)

    def configure(self, **sections):
        (self.folder / "web.yml").write_text(json.dumps(sections, indent=1))
        return f"--web.config.file={self.folder}/web.yml"

    def serve(self, fabric=None, hosts=("127.0.0.1",), **sections):
        self.port = free_port()
        flags = [f"--web.listen-address={host}:{self.port}" for host in hosts]
        flags += [self.configure(**sections), "--log.level=debug"]
        self.exporter = self.lab.exporter(fabric, *flags, wait=False)
        self.exporter.wait_until(self.is_listening, "the exporter to listen")

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def client(self, identity=None):
        context = ssl.create_default_context(cafile=self.folder / "ca.crt")
        if identity:
            context.load_cert_chain(*(self.folder / f"{identity}.{end}" for end in ("crt", "key")))
        return context

    def get(self, context, path="/-/healthy", password=PASSWORD):
        """The response, or None if the connection was refused an answer."""
        credentials = base64.b64encode(f"alice:{password}".encode()).decode()
        headers = {"Authorization": f"Basic {credentials}"} if password else {}
        if context:
            link = http.client.HTTPSConnection(
                "127.0.0.1", self.port, timeout=TIMEOUT, context=context
            )
        else:
            link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        try:
            link.request("GET", path, headers=headers)
            response = link.getresponse()
            response.body = response.read()
            return response
        except (ssl.SSLError, ConnectionError, http.client.BadStatusLine):
            return None
        finally:
            link.close()


@pytest.fixture
def site(lab):
    return Site(lab)


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.skipif(not has_ipv6(), reason="this host has no [::1]")
def test_prometheus_scrapes_over_mutual_tls_with_a_password_on_both_loopbacks(
    lab, site, fabric, topology
):
    hosts = ["127.0.0.1", "[::1]"]
    site.serve(fabric, hosts, tls_server_config=MUTUAL, basic_auth_users={"alice": HASH})
    trust = {"ca_file": f"{site.folder}/ca.crt"}
    identity = {"cert_file": f"{site.folder}/client.crt", "key_file": f"{site.folder}/client.key"}

    def job(name, tls, password):
        return scrape_job(
            [f"{host}:{site.port}" for host in hosts],
            name,
            scheme="https",
            tls_config=tls,
            basic_auth={"username": "alice", "password": password},
        )

    prometheus = lab.prometheus(
        job("right", trust | identity, PASSWORD),
        job("wrong-password", trust | identity, "wrong"),
        job("no-certificate", trust, PASSWORD),
    )
    ports = len(topology.linked_ports)
    prometheus.wait_for(f'count(infiniband_port_up{{job="right"}}) == {len(hosts) * ports}')
    prometheus.wait_for('count(scrape_samples_scraped{job!="right"} == 0) == 4')
    assert not prometheus.query('up{job!="right"} == 1')


@pytest.mark.sanitized
def test_wrong_or_missing_credentials_get_nothing_and_no_secret_is_logged(site):
    site.issue("stranger", None, "subjectAltName=DNS:prometheus.test")
    site.issue("colleague", "ca", "subjectAltName=DNS:laptop.test")
    key = (site.folder / "server.key").read_text()
    tls = {**MUTUAL, "key_file": None, "key": key, "client_allowed_sans": ["prometheus.test"]}
    site.serve(
        tls_server_config=tls,
        basic_auth_users={"alice": HASH},
        http_server_config={"headers": {"X-Frame-Options": "deny"}},
    )

    client = site.client("client")
    assert site.get(client).status == 200
    assert site.get(client).headers["X-Frame-Options"] == "deny"
    for path in PATHS:
        for password in (None, "hunter2"):
            response = site.get(client, path, password)
            assert (response.status, response.body) == (401, b"Unauthorized.\n")
            assert response.headers["WWW-Authenticate"].startswith("Basic")
    for context in (None, site.client(), site.client("stranger"), site.client("colleague")):
        assert site.get(context) is None

    shown = site.exporter.log + "".join(site.get(client, path).body.decode() for path in PATHS)
    for secret in (HASH, "hunter2", key.splitlines()[1], "YWxpY2U6"):
        assert secret not in shown


def test_versions_suites_and_curves_are_enforced(site):
    site.serve(
        tls_server_config={
            **IDENTITY,
            "max_version": "TLS12",
            "cipher_suites": ["TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"],
        }
    )
    newest, oldest, other_suite, other_curve = (site.client() for _ in range(4))
    newest.minimum_version = ssl.TLSVersion.TLSv1_3
    oldest.maximum_version = ssl.TLSVersion.TLSv1_2
    other_suite.set_ciphers("ECDHE-ECDSA-AES256-GCM-SHA384")
    other_curve.set_ecdh_curve("secp384r1")
    assert site.get(oldest).status == 200
    assert site.get(newest) is None
    assert site.get(other_suite) is None

    site.serve(tls_server_config={**IDENTITY, "min_version": "TLS13"})
    assert site.get(other_curve).status == 200
    assert site.get(oldest) is None

    site.serve(tls_server_config={**IDENTITY, "curve_preferences": ["X25519", "CurveP256"]})
    assert site.get(newest).status == 200
    assert site.get(other_curve) is None


def test_renewed_certificates_are_used_without_a_restart(site):
    site.serve(tls_server_config=MUTUAL)
    old_client = site.client("client")
    assert site.get(old_client).status == 200

    site.issue("ca")
    site.issue("intermediate", "ca")
    site.issue("server", "intermediate", "subjectAltName=IP:127.0.0.1")
    with (site.folder / "server.crt").open("a") as chain:
        chain.write((site.folder / "intermediate.crt").read_text())
    site.issue("client", "ca", "subjectAltName=DNS:prometheus.test")
    site.exporter.wait_until(lambda: site.get(site.client("client")), "the new certificates")
    old_client.load_verify_locations(site.folder / "ca.crt")
    assert site.get(old_client) is None

    site.configure(tls_server_config=IDENTITY)
    site.exporter.wait_until(
        lambda: site.get(site.client()) or "needs a restart" in site.exporter.log, "a refusal"
    )
    assert site.get(site.client()) is None


@pytest.mark.parametrize(
    "change, message",
    [
        ({"key_file": "client.key"}, "web.yml:4: 'key_file' is not the key of the server's"),
        ({"key_file": "locked.key"}, "web.yml:4: 'key_file' must hold a private key"),
        ({"client_ca_file": "ca.key"}, "web.yml:6: 'client_ca_file' must hold certificates"),
    ],
)
def test_check_config_names_an_unusable_key_or_certificate(lab, site, change, message):
    lock = "openssl pkey -in server.key -out locked.key -aes128 -passout pass:secret"
    subprocess.run(lock.split(), cwd=site.folder, check=True)
    flag = site.configure(tls_server_config=MUTUAL | change)
    result = lab.command(None, "check-config", flag, check=False)
    assert result.returncode != 0
    assert message in result.stderr
