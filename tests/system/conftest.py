import pytest
from cable import Cable
from machine import HERE, Machine, build_module

from simulation import Lab, fat_tree
from simulation.process import run


@pytest.fixture(scope="session")
def module(tmp_path_factory):
    return build_module(tmp_path_factory.mktemp("module"))


@pytest.fixture(scope="session")
def ibsim_port(tmp_path_factory):
    program = tmp_path_factory.mktemp("ibsim_port") / "ibsim_port"
    run(["cc", "-o", program, "ibsim_port.c", "-libumad", "-pthread"], HERE / "virtual_hca")
    return program


@pytest.fixture(scope="module")
def machine(module):
    """A new one for each file of tests, with nothing of ours installed."""
    with Lab() as lab:
        machine = lab.adopt(Machine(lab.new_directory("machine"), module))
        machine.wait_until_ready()
        yield machine


@pytest.fixture
def lab(machine):
    """With a failure, pytest shows what the machine's console said during the test."""
    start = len(machine.log)
    with Lab() as started:
        yield started
    print(machine.log[start:])


@pytest.fixture
def topology():
    return fat_tree(hosts=8, radix=4)


@pytest.fixture
def fabric(lab, topology):
    return lab.fabric(topology)


@pytest.fixture
def port(topology):
    return topology["leaf0001"][1]


@pytest.fixture
def cable(lab, machine, fabric, topology, ibsim_port):
    """Plugged in, as topology.adapters[0]."""
    directory = lab.new_directory("cable")
    cable = lab.adopt(Cable(machine, fabric, topology.adapters[0], ibsim_port, directory))
    lab.callback(cable.unplug)
    cable.plug()
    return cable
