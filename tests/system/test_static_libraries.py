"""The libraries that the packaged program has its own builds of. This needs no virtual machine."""

import base64
import gzip
import http.client
import json
import ssl

from simulation import Lab, Metrics
from simulation.process import run
from simulation.waiting import TIMEOUT

HASH_OF_RIGHT = "$2y$04$abcdefghijklmnopqrstuuFmEfrkTQnczNzw475xE2VhDrK1uwJiC"


def test_tls_passwords_and_gzip_work_whatever_openssl_cnf_names(tmp_path):
    make = (
        "openssl req -x509 -noenc -newkey rsa:2048 -subj /CN=server -keyout key -out cert"
        " -addext subjectAltName=IP:127.0.0.1 -addext keyUsage=keyCertSign,digitalSignature"
    )
    run(make.split(), tmp_path)
    web = {
        "tls_server_config": {"cert_file": "cert", "key_file": "key"},
        "basic_auth_users": {"alice": HASH_OF_RIGHT},
    }
    (tmp_path / "web.yml").write_text(json.dumps(web))
    # As on a host in FIPS mode, whose module is built for its own OpenSSL.
    (tmp_path / "openssl.cnf").write_text(
        "openssl_conf = init\n[init]\nalg_section = rules\n[rules]\ndefault_properties = fips=yes\n"
    )
    headers = {
        "Authorization": "Basic " + base64.b64encode(b"alice:right").decode(),
        "Accept-Encoding": "gzip",
    }
    with Lab() as lab:
        flags = ["--mode=host", f"--web.config.file={tmp_path}/web.yml"]
        environment = {"OPENSSL_CONF": f"{tmp_path}/openssl.cnf"}
        exporter = lab.exporter(None, *flags, environment=environment, wait=False)
        exporter.wait_for_log("no RDMA device")
        context = ssl.create_default_context(cafile=tmp_path / "cert")
        client = http.client.HTTPSConnection(exporter.address, timeout=TIMEOUT, context=context)
        client.request("GET", "/metrics", headers=headers)
        metrics = Metrics(gzip.decompress(client.getresponse().read()).decode())
    assert metrics.value("ibfabric_exporter_build_info") == 1
