"""What the packages hold. These need no virtual machine."""

import shutil

import pytest
from machine import PACKAGES, PARTS

from simulation.process import run


def only(pattern):
    (file,) = PACKAGES.glob(pattern)
    return file


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    run(["tar", "-xf", only("*.tar.gz"), "--strip-components=1"], folder)
    return folder


def test_the_rpms_install_into_a_bare_folder_and_go_again(tarball, tmp_path):
    rpm = ["rpm", "--root", tmp_path]
    installed = run([*rpm, "--install", *PACKAGES.glob("*.rpm")], tmp_path)
    assert "scriptlet" not in installed.stderr
    program = tmp_path / "usr/bin/ibfabric_exporter"
    assert program.read_bytes() == (tarball / "bin/ibfabric_exporter").read_bytes()
    (tmp_path / "sys").mkdir()
    settings = "--config.file=/etc/ibfabric_exporter/fabric.yaml"
    run(["chroot", tmp_path, "/usr/bin/ibfabric_exporter", "check-config", settings], tmp_path)
    run([*rpm, "--erase", "ibfabric-exporter", "ibfabric-exporter-opensm"], tmp_path)
    assert not program.exists()


def test_the_rpm_restarts_units_on_an_upgrade_and_stops_them_on_removal(tmp_path):
    for folder in ("bin", "usr/bin", "dev", "run/systemd/system"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(PARTS / "initrd/busybox", tmp_path / "bin/sh")
    (tmp_path / "usr/bin/systemctl").write_text('#!/bin/sh\necho "$1" >>/calls\n')
    (tmp_path / "usr/bin/systemctl").chmod(0o755)

    def calls_during(*arguments):
        (tmp_path / "calls").write_text("")
        run(["rpm", "--root", tmp_path, *arguments], tmp_path)
        return (tmp_path / "calls").read_text().split()

    for action in ("--install", "--reinstall"):
        calls = calls_during(action, only("ibfabric-exporter-[0-9]*.rpm"))
        assert calls == ["daemon-reload", "try-restart"]
    assert calls_during("--erase", "ibfabric-exporter") == ["stop", "disable"]


def test_the_deb_holds_the_same_program_and_needs_nothing(tarball, tmp_path):
    deb = only("ibfabric-exporter_*.deb")
    assert run(["dpkg-deb", "--field", deb, "Depends"], tmp_path).stdout.strip() == ""
    run(["dpkg-deb", "--extract", deb, "."], tmp_path)
    program = "bin/ibfabric_exporter"
    assert (tmp_path / "usr" / program).read_bytes() == (tarball / program).read_bytes()


def test_the_tarball_has_what_a_site_needs(tarball):
    for file in (
        "share/ibfabric_exporter/prometheus/rules/links.yaml",
        "share/ibfabric_exporter/grafana/overview.json",
        "share/man/man8/ibfabric_exporter.8",
        "share/doc/ibfabric_exporter/licenses/libibumad",
        "share/doc/ibfabric_exporter/licenses/common-licenses/LGPL-2.1",
    ):
        assert (tarball / file).stat().st_size > 0
    versions = (tarball / "share/doc/ibfabric_exporter/licenses/VERSIONS").read_text().split()
    assert {"glibc", "openssl", "rdma-core", "libisal"} <= set(versions)


def test_the_plugin_compiles_as_the_manual_says(tarball):
    manual = (tarball / "share/doc/ibfabric_exporter/docs/opensm.md").read_text()
    (command,) = [line for line in manual.splitlines() if line.startswith("cc ")]
    folder = tarball / "share/ibfabric_exporter"
    run(["sh", "-c", command.replace("/usr/lib64/", "")], folder)
    assert " osm_event_plugin" in run(["nm", "-D", "libibfabric_opensm.so"], folder).stdout
