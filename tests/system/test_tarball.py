"""The tarball, on a machine that has none of the libraries that the program uses."""

import pytest

from simulation import Metrics

ERRORS = "infiniband_port_symbol_errors_total"
POLLER = "ibfabric-exporter-fabric@fabric"


@pytest.fixture(scope="module")
def empty_root(machine):
    """The program, the kernel's file systems, and nothing else."""
    machine.run("""
        mkdir -p /empty/{proc,sys,dev}
        tar -xf /payload/*.tar.gz -C /empty --strip-components=2 --wildcards '*/bin/*_exporter'
        for folder in proc sys dev; do mount --bind /$folder /empty/$folder; done
        modprobe ib_umad""")
    return "chroot /empty /ibfabric_exporter"


def test_the_program_exports_a_fabric_from_an_empty_root(
    machine, empty_root, cable, fabric, topology, port
):
    fabric.set(port, SymbolErrorCounter=5)
    once = Metrics(machine.run(f"{empty_root} once 2>/dev/console"))
    assert once.value(ERRORS, port) == 5
    assert len(once.samples(ERRORS)) == len(topology.linked_ports)

    machine.run(f"systemd-run --unit=alone {empty_root} --sweep.interval=1s")
    try:
        machine.wait_for(ERRORS, 0, port)
        fabric.set(port, SymbolErrorCounter=8)
        machine.wait_for(ERRORS, 3, port)
    finally:
        machine.run("systemctl stop alone")


def test_names_resolve_without_the_hosts_modules(machine, empty_root):
    machine.run(f"""
        mkdir /empty/etc
        echo 'hosts: sss' >/empty/etc/nsswitch.conf
        echo '127.0.0.1 poller' >/empty/etc/hosts
        {empty_root} check-config --web.listen-address=poller:10683""")


def test_the_readmes_steps_lead_to_a_running_service(machine, cable, port):
    machine.run(f"""
        modprobe ib_umad
        umask 077
        cd /root && cp /payload/*.tar.gz .
        tar -xf ibfabric_exporter-*.tar.gz
        ibfabric_exporter-*/install
        systemctl enable --now {POLLER}""")
    machine.wait_for(ERRORS, 0, port)

    main_pid = f"systemctl show -P MainPID {POLLER}"
    before = machine.run(main_pid)
    machine.run("""
        echo '# mine' >>/etc/ibfabric_exporter/fabric.yaml
        /root/ibfabric_exporter-*/install
        grep '# mine' /etc/ibfabric_exporter/fabric.yaml""")
    assert machine.run(main_pid) not in (before, "0")
    machine.run(f"systemctl disable --now {POLLER}")
