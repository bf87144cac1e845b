"""What NVIDIA's own tools read from a port and its node, in base units, by the probe's names."""

import re

from pytest import approx

KINDS = {
    "Optical Module (separated)": "transceiver",
    "Active cable (active copper / optics)": "active_optical",
    "Passive copper cable": "passive_copper",
}
SIDES = ["unknown", "local", "remote"]


def read_with_nvidia_tools(tools, port):
    """Numbers that mstlink rounds are approximate. What the device lacks is left out."""
    is_switch = port.node.kind == "Switch"
    label = f"{(port.number + 1) // 2}/{2 - port.number % 2}" if is_switch else "1"
    link = tools.link(port, label)
    # The port that mstlink's search settled on is the one whose counters it read.
    local = next(sent[37] for sent in reversed(tools.requests) if sent[22:24] == b"\x50\x08")

    values = {"local_port": local, "firmware": link["Firmware Version"]}
    if is_switch:
        values |= {"panel": f"1/{label}", **_fans_and_supplies(tools, port.node)}
    return values | _node(tools, port.node) | _cable(link) | _phy(tools, port.node, local, link)


def _text(fields, name):
    words = [fields[key] for key in fields if key.startswith(f"{name}[")]
    return b"".join(word.to_bytes(4, "big") for word in words).rstrip(b"\0").decode()


def _bits(mask):
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def _wide(fields, name):
    return fields[f"{name}_high"] << 32 | fields[f"{name}_low"]


def _node(tools, node):
    general, system = tools.register(node, "MGIR"), tools.register(node, "MSGI")
    values = {
        "psid": bytes(general[f"psid[{i}]"] for i in range(16)).rstrip(b"\0").decode(),
        "uptime": approx(general["uptime"], abs=600),
        "chassis.serial_number": _text(system, "serial_number"),
        "chassis.part_number": _text(system, "part_number"),
        "chassis.product": _text(system, "product_name"),
    }
    for i in _bits(tools.register(node, "MTCAP", slot_index=0)["sensor_map_lo"]):
        sensor = tools.register(node, "MTMP", sensor_index=i, slot_index=0, asic_index=0, ig=0, i=0)
        values[f"celsius.{i}"] = sensor["temperature"] / 8
        values[f"warning_celsius.{i}"] = sensor["temperature_threshold_hi"] / 8
    return values


def _fans_and_supplies(tools, node):
    fans, faults = tools.register(node, "MFCR"), tools.register(node, "FORE")
    slow = _bits(faults["fan_under_limit_msb"] << 10 | faults["fan_under_limit"])
    fast = _bits(faults["fan_over_limit_msb"] << 10 | faults["fan_over_limit"])
    values = {}
    for i in _bits(fans["tacho_active_msb"] << 10 | fans["tacho_active"]):
        values[f"fan_rpm.{i}"] = tools.register(node, "MFSM", tacho=i)["rpm"]
        values[f"fan_ok.{i}"] = int(i not in slow + fast)
    # NVIDIA's layout only says where each supply's words lie, not what they mean.
    supplies = tools.register(node, "MSPS")
    for i in (0, 1):
        values[f"supply_ok.{i}"] = int(supplies[f"psu{i}[0]"] >> 28 == 5)
        if watts := supplies[f"psu{i}[2]"] & 0xFFFF:
            values[f"supply_watts.{i}"] = watts
    return values


def _cable(link):
    values = {
        "cable.kind": KINDS[link["Cable Type"]],
        "cable.vendor": link["Vendor Name"],
        "cable.part_number": link["Vendor Part Number"],
        "cable.serial_number": link["Vendor Serial Number"],
        "cable.firmware": link["FW Version"].replace("N/A", ""),
    }
    if meters := float(link["Transfer Distance [m]"]):
        values["cable.meters"] = meters

    def watts(dbm):
        return approx(10 ** (dbm / 10) / 1000, rel=2e-4)

    for name, title, convert in [
        ("module_celsius", "Temperature [C]", lambda celsius: approx(celsius, abs=0.999)),
        ("module_volts", "Voltage [mV]", lambda millivolts: approx(millivolts / 1000)),
        ("bias_amperes", "Bias Current [mA]", lambda milliamperes: approx(milliamperes / 1000)),
        ("receive_watts", "Rx Power Current [dBm]", watts),
        ("transmit_watts", "Tx Power Current [dBm]", watts),
    ]:
        if link[title] != "N/A":
            readings, low, high = re.fullmatch(r"(\S+) \[(\S+)\.\.(\S+)\]", link[title]).groups()
            for key, number in [*enumerate(readings.split(",")), ("low", low), ("high", high)]:
                values[f"{name}.{key}"] = convert(float(number))
    return values


def _phy(tools, node, local, link):
    where = {"local_port": local, "pnat": 0, "lp_msb": 0, "port_type": 0, "plane_ind": 0}

    def page(number):
        return tools.register(node, "PDDR", **where, page_select=number, group_opcode=0)

    def group(number):
        rest = {"swid": 0, "prio_tc": 0, "grp_profile": 0, "lp_gl": 0}
        return tools.register(node, "PPCNT", **where, **rest, grp=number)

    bits, down = group(0x16), page(6)
    values = {
        "received_bits": _wide(bits, "phy_received_bits"),
        "corrected_bits": _wide(bits, "phy_corrected_bits"),
        "effective_errors": int(link["Effective Physical Errors"]),
        "symbol_errors": int(link["Symbol Errors"]),
        "fec_mode": page(0)["fec_mode_active"],
    }
    if "PLR" in link["FEC"]:
        codewords = group(0x22)
        values["sent_codewords"] = _wide(codewords, "plr_xmit_codes")
        values["resent_codewords"] = _wide(codewords, "plr_xmit_retry_codes")
    if down["e2e_reason_opcode"]:
        values["down.side"] = SIDES[down["down_blame"]]
        values["down.code"] = down[f"{values['down.side']}_reason_opcode"]
    return values
