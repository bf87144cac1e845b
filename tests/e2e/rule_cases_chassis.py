"""Heat, fans and power supplies."""

from rule_cases import firing, near_miss
from rule_timeline import during


def report(t, name, value, **part):
    t.node(t.leaf, 1)
    t.add(f"infiniband_node_{name}", value, **t.leaf.labels, **part)


def heat(t, celsius):
    report(t, "temperature_celsius", celsius, sensor="asic")
    report(t, "temperature_limit_celsius", 105, sensor="asic")


def fires_on_the_leaf(t, alert, description, **part):
    named = description.format(f"leaf ({t.leaf.labels['guid']})")
    t.fires(alert, named, fabric="compute", node_name="leaf", **t.leaf.labels, **part)


@firing
def a_chip_nears_its_own_limit(t):
    heat(t, during(5, value=96, otherwise=60))
    fires_on_the_leaf(t, "InfinibandNodeHot", "{} has 96 °C at sensor asic.", sensor="asic")


@near_miss("InfinibandNodeHot")
def a_chip_is_warm_and_briefly_hot(t):
    heat(t, during(5, 8, value=104, otherwise=95))


@firing
def a_fan_stops(t):
    report(t, "fan_ok", during(5, value=0, otherwise=1), fan="3")
    report(t, "fan_ok", 1, fan="4")
    fires_on_the_leaf(t, "InfinibandFanFailed", "Fan 3 of {} has failed.", fan="3")


@firing
def a_supply_loses_its_feed(t):
    report(t, "power_supply_ok", during(5, value=0, otherwise=1), supply="1")
    fires_on_the_leaf(t, "InfinibandPowerSupplyFailed", "Supply 1 of {} has failed.", supply="1")


@near_miss("InfinibandFanFailed", "InfinibandPowerSupplyFailed")
def a_fan_and_a_supply_are_swapped_within_minutes(t):
    report(t, "fan_ok", during(5, 8, value=0, otherwise=1), fan="3")
    report(t, "power_supply_ok", during(5, 8, value=0, otherwise=1), supply="1")
