"""The status page in headless Chromium."""

import json
import os
import re
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from simulation import fat_tree, fetch, wait_until
from simulation.nvidia_devices import PRELOAD, NvidiaDevices

pytestmark = pytest.mark.browser

SCRIPT_NAME = "<script>document.title='run'</script>"
IMAGE_NAME = "<img src=x onerror=document.title='run'>"
TAB, ENTER = "\ue004", "\ue007"  # As WebDriver spells them.
QUIET_BROWSER = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--window-size=1280,900",
]


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, url):
        self.driver.get("about:blank")
        self.complaints()
        self.driver.get(url)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return self.run(script, selector)

    def wait_for(self, selector, *parts):
        """Until one such element holds all the parts."""
        wait_until(
            lambda: any(all(part in text for part in parts) for text in self.texts(selector)),
            f"{selector} to hold {parts}",
        )

    def element(self, selector):
        return self.driver.find_element("css selector", selector)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def press(self, key):
        self.driver.switch_to.active_element.send_keys(key)

    def complaints(self):
        """Script errors, failed requests and breaches of the content security policy."""
        return [entry["message"] for entry in self.driver.get_log("browser")]


@pytest.fixture(scope="module")
def page():
    # Imported here, as a run without these tests need not have it.
    from selenium.webdriver import Chrome, ChromeOptions
    from selenium.webdriver.chrome.service import Service

    options = ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in QUIET_BROWSER + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield Page(driver)


@pytest.fixture
def phone(page):
    screen = {"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": False}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    yield page
    page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


@pytest.fixture(params=["page", "phone"])
def any_screen(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def troubled(module_lab):
    """More switches and more faults than fit a page."""
    topology = fat_tree(hosts=24, radix=4)
    topology.adapters[2].name = SCRIPT_NAME
    topology["leaf0002"].name = IMAGE_NAME
    topology["core0000"].port_count = 64
    plan = module_lab.new_directory("plan") / "fabric.net"
    plan.write_text(str(topology))
    slow = topology["leaf0003"][3]
    topology.connect(slow, slow.peer, "1xHDR")
    fabric = module_lab.fabric(topology)
    devices = NvidiaDevices(fabric)
    devices.plug(topology["leaf0001"][1], "active_optical", "MT2231FT04711")
    flags = [f"--fabric.expected-topology={plan}", "--collector.cables", "--cables.interval=1s"]
    exporter = module_lab.exporter(fabric, *flags, preload=[PRELOAD], environment=devices.steering)
    exporter.wait_for_sweeps()
    fabric.add(topology.adapters[2][1], SymbolErrorCounter=1234)
    for adapter in topology.adapters[5:]:
        fabric.add(adapter[1], SymbolErrorCounter=40)
    for end in topology["core0000"][1], topology["core0000"][1].peer:
        fabric.add(end, LinkDownedCounter=20)
    fabric.unlink(topology[IMAGE_NAME][1])
    exporter.wait_until(lambda: '"kind":"down"' in exporter.get("/api/v1/overview").text, "down")
    return exporter


def test_problems_name_both_ends_and_names_stay_text(page, troubled):
    page.open(troubled.url)
    page.wait_for(".problems tr", SCRIPT_NAME, "leaf0001 port 1", "1234 symbol errors")
    page.wait_for(".problems tr", f"{IMAGE_NAME} port 1", "gpu0000 mlx5_4 port 1", "Down since")
    page.wait_for(".problems tr", "leaf0003 port 3", "spine0002", "1x instead of 4x")
    page.wait_for(".busiest tr", "b/s")
    page.wait_for(".tile", "Subnet manager", "gpu0000 mlx5_0")
    page.wait_for("#state", "Sweeping every 250 ms")
    assert len(page.texts(".switches .port.down")) == 1

    page.element("#search").send_keys("<SCRIPT")
    page.wait_for(".matches tr", SCRIPT_NAME, "adapter", "errors")
    page.element(".matches tbody a").click()
    page.wait_for(".node h2", SCRIPT_NAME)
    page.wait_for(".ports tr", "leaf0001 port 1", "4x HDR", "1,234 symbol errors")
    page.wait_for(".events tr", SCRIPT_NAME, "1,234 symbol errors")

    assert page.driver.title == "InfiniBand fabric"
    assert page.texts("main script, main img") == []
    assert page.complaints() == []


def test_problems_are_ranked_by_harm_and_paged(any_screen, troubled):
    page = any_screen
    page.open(troubled.url)
    page.wait_for(".problems .pager", "1 to 20 of 23")
    worst = ["Flapping: 20 drops", "Down", "Degraded", "Errors: 1234", "Errors: 40"]
    assert all(map(str.startswith, page.texts(".problems .finding"), worst))
    page.element(".problems .pager a").click()
    page.wait_for(".problems .pager", "Previous", "21 to 23 of 23")
    assert len(page.texts(".problems tbody tr")) == 3
    page.element(".switch-list .pager a").click()
    page.wait_for(".switch-list .pager", "Previous", "25 to")
    page.wait_for(".problems .pager", "21 to 23")


def test_a_link_has_a_view_of_its_own(any_screen, troubled):
    page = any_screen
    page.open(troubled.url + "/#search=MT2231FT04711")
    page.wait_for(".matches tr", "leaf0001 port 1", "errors")
    page.element(".matches tbody a").click()
    page.wait_for(".link h2", "leaf0001 port 1", f"{SCRIPT_NAME} port 1")
    page.wait_for(".link tr", "Errors: 1234 symbol errors", "Clean and reseat")
    page.wait_for(".events tr", "1,234 symbol errors", SCRIPT_NAME)
    for name in "leaf0001", SCRIPT_NAME:
        page.wait_for(".end", name, "MT2231FT04711", "active optical", "Light in", "dBm", "°C")
    assert page.texts("main script, main img") == []
    assert page.complaints() == []


def test_charts_tell_a_link_that_gets_worse_from_one_that_recovers(page, lab, fabric, topology):
    exporter = lab.exporter(fabric, "--sweep.interval=1s")
    port = topology["leaf0001"][3]

    def errors():
        link = json.loads(exporter.get("/api/v1/link?node=leaf0001&port=3").text)
        return [point["errors"] for point in link["ports"][0]["chart"] if point["errors"]]

    for count in 700, 70:
        fabric.add(port, SymbolErrorCounter=count)
        exporter.wait_until(lambda: count in errors(), "the chart's next point")
    page.open(exporter.url + "/#node=leaf0001&port=3")
    page.wait_for(".chart.errors", "most 700")
    heights = "return [...document.querySelectorAll('.errors .some')].map((e) => e.offsetHeight)"
    assert page.run(heights) == [40, 4]
    page.wait_for(".chart.load", "latest 0%")
    page.wait_for(".chart.waiting", "Lost to waiting")


def test_a_congested_port_is_called_congested(page, lab, topology):
    port = topology["leaf0001"][1]
    topology.connect(port, port.peer, "1xSDR")  # So slow that the wait register does not fill.
    fabric = lab.fabric(topology)
    exporter = lab.exporter(fabric, "--sweep.interval=3s")
    page.open(exporter.url + "/#node=leaf0001")
    page.wait_for(".node .heading", "leaf0001")
    start = time.monotonic()

    def is_congested():
        # By the clock, so that the port waits nearly all the time however slowly this runs.
        fabric.set(port, PortXmitWait=int(30e6 * (time.monotonic() - start)))
        return "congested" in page.texts(".node .heading")[0]

    wait_until(is_congested, "the page to say congested", timeout=140)
    page.wait_for(".ports tr", "gpu0000 mlx5_2", "congested")


def test_one_flap_is_one_event_and_counts_are_english(page, exporter, fabric, topology):
    port = topology["leaf0001"][3]
    exporter.wait_for_sweeps()
    with exporter.frozen():
        fabric.add(port, LinkDownedCounter=1, SymbolErrorCounter=1)
        fabric.add(port.peer, LinkDownedCounter=1)
    exporter.wait_for_sweeps(3)
    fabric.add(port, LinkDownedCounter=19)
    exporter.wait_for("infiniband_port_link_downed_total", 20, port)
    page.open(exporter.url + "/#node=leaf0001")
    page.wait_for(".ports tr", "20 link drops", "1 symbol error\n")
    expected = ["1 symbol error", "Link flapped", "Link went down 19 times"]
    assert sorted(page.texts(".event")) == expected


def test_events_are_filtered_by_node_and_time(page, troubled):
    page.open(troubled.url + "/#events=")
    page.wait_for(".events tr", "gpu0002")
    page.element(".filter input").send_keys("core0000" + ENTER)
    wait_until(lambda: not any("gpu" in row for row in page.texts(".events tr")), "the filter")
    page.wait_for(".events tr", "core0000 port 1", "Link went down 20 times")
    tomorrow = time.strftime("%Y-%m-%dT%H:%M", time.localtime(time.time() + 86400))
    page.run("document.querySelector('[name=since]').value = arguments[0]", tomorrow)
    page.element(".filter button").click()
    page.wait_for(".events .empty", "remembers none")
    assert page.element("[name=since]").get_property("value").startswith(tomorrow)


def test_times_name_their_zone(page, troubled):
    page.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
    page.open(troubled.url)
    page.wait_for(".problems tr", "since")
    zones = re.findall(r"\d\d:\d\d:\d\d ?(\S*)", page.texts("main")[0])
    page.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": ""})
    assert set(zones) == {"GMT+5:30"}


@pytest.mark.parametrize(
    "address, shown",
    [
        ("node=leaf0001", "switch · 0x"),
        ("node=laef0001", "no node “laef0001”"),
        ("node=leaf0001&port=77", "No link is known"),
        ("node=leaf0001&port=x", "give a whole number"),
        ("nodes=leaf0001", "no view of that address"),
        ("search=gpu[00", "has a [ with no ]"),
        ("events=nobody", "No such node"),
        ("offset=-3", "1 to 24 of"),
    ],
)
def test_a_mistyped_address_is_no_outage(page, troubled, address, shown):
    page.open(f"{troubled.url}/#{address}")
    page.wait_for("main", shown)
    assert page.texts("#state") == ["Sweeping every 250 ms"]
    assert page.texts(".notice") == []


@pytest.mark.parametrize(
    "address", ["", "node=core0000", "node=leaf0001&port=1", "search=gpu", "events="]
)
def test_a_phone_hides_nothing(phone, troubled, address):
    phone.open(f"{troubled.url}/#{address}")
    phone.wait_for("main td")
    hidden = """return [...document.querySelectorAll("body *")].filter((e) =>
        e.getBoundingClientRect().right > innerWidth
        || (getComputedStyle(e).overflow === "auto"
            && (e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight))
    ).map((e) => e.className || e.tagName)"""
    assert phone.run(hidden) == []


def test_a_phone_shows_64_ports_large_enough_to_read_and_tap(phone, troubled):
    phone.open(troubled.url + "/#node=core0000")
    phone.wait_for(".node tr", "Flapping")
    widths = phone.run("return [...document.querySelectorAll('.port')].map((e) => e.offsetWidth)")
    assert len(widths) == 64
    assert min(widths) >= 30


def test_the_keyboard_reaches_the_first_switch_quickly(page, troubled):
    page.open(troubled.url)
    page.wait_for(".switches a")
    for key in [TAB] * 5 + [ENTER, TAB]:
        page.press(key)
    assert page.driver.switch_to.active_element == page.element(".switches a")


def test_the_focus_stays_on_its_link_while_rows_move(page, exporter, fabric, topology):
    exporter.wait_for_sweeps()
    fabric.add(topology["leaf0001"][1], SymbolErrorCounter=100)
    page.open(exporter.url)
    page.wait_for(".problems tr", "leaf0001")
    page.run("document.querySelector('.problems td:nth-child(2) a').focus()")
    fabric.add(topology["leaf0002"][1], SymbolErrorCounter=9000)
    page.wait_for(".problems tbody tr:first-child", "leaf0002")
    assert page.driver.switch_to.active_element.text == "leaf0001 port 1"

    page.press(ENTER)
    page.wait_for(".link h2", "leaf0001")
    page.element(".end h2 a").click()
    page.wait_for(".node h2", "leaf0001")
    page.run("document.querySelectorAll('.large a')[1].focus()")
    fabric.add(topology["leaf0001"][2], SymbolErrorCounter=100)
    page.wait_for(".large .warning", "2")
    assert page.driver.switch_to.active_element.text == "2"


def test_back_returns_to_the_same_place(any_screen, troubled):
    page = any_screen
    page.open(troubled.url)
    page.wait_for(".switches .port.down")
    port = page.element(".switches .port.down")
    place = page.run("arguments[0].scrollIntoView({block: 'center'}); return scrollY", port)
    assert place > 300
    port.click()
    page.wait_for(".link", "gpu0000 mlx5_4", "Down")
    assert page.run("return scrollY") == 0
    page.driver.back()
    page.wait_for(".switches .port.down")
    assert page.run("return scrollY") == place


def test_a_hung_exporter_shows_however_much_the_user_clicks(page, exporter):
    page.open(exporter.url)
    page.wait_for("#state", "Sweeping")

    def click_and_look():
        page.element("h1 a").click()
        return page.texts("#state") == ["Not updating"]

    with exporter.frozen():
        wait_until(click_and_look, "the page to notice")
        assert re.match(r"The exporter last answered \d+ s ago", page.texts(".notice")[0])
    page.wait_for("#state", "Sweeping")
    assert page.texts(".notice") == []


def test_the_browser_refuses_markup_made_from_strings(page, troubled):
    page.open(troubled.url)
    attempt = "try { document.body.innerHTML = '<b>'; } catch (error) { return error.name; }"
    assert page.driver.execute_script(attempt) == "TypeError"


def test_it_follows_the_colour_scheme(page, troubled):
    page.open(troubled.url)
    colours = set()
    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        colours.add(page.element("body").value_of_css_property("background-color"))
    assert len(colours) == 2


def test_it_works_behind_a_path_prefix(page, troubled):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/ib/"):
                return self.send_error(404)
            response = fetch(troubled.url + self.path.removeprefix("/ib"))
            self.send_response(response.status)
            self.send_header("Content-Type", response.headers["Content-Type"])
            self.end_headers()
            self.wfile.write(response.body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        page.open(f"http://127.0.0.1:{proxy.server_port}/ib/")
        page.wait_for(".problems tr", "Down since")
        assert page.element("header nav a").get_attribute("href").endswith("/ib/metrics")
        assert page.complaints() == []
        proxy.shutdown()


def test_host_mode_lists_the_adapters(page, lab):
    sysfs = lab.new_directory("sys")
    files = {
        "node_guid": "0002:c903:0000:0010",
        "fw_ver": "28.39.1002",
        "ports/1/state": "4: ACTIVE",
        "ports/1/phys_state": "5: LinkUp",
        "ports/1/link_layer": "InfiniBand",
        "ports/1/rate": "400 Gb/sec (4X NDR)",
    }
    for name, text in files.items():
        path = sysfs / "class/infiniband/mlx5_0" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    page.open(lab.exporter(None, "--mode=host", f"--path.sysfs={sysfs}").url)
    page.wait_for("#state", "Host mode")
    page.wait_for(".host tr", "mlx5_0", "28.39.1002")
    page.wait_for(".host .ok")
    assert page.complaints() == []


def test_it_says_when_there_is_no_fabric_and_when_the_exporter_is_gone(page, lab):
    exporter = lab.exporter(None, wait=False)
    exporter.wait_until_healthy()
    page.open(exporter.url)
    page.wait_for("#state", "No fabric")
    page.wait_for(".notice", json.loads(exporter.get("/api/v1/status").text)["fabric"]["problem"])
    exporter.stop()
    page.wait_for("#state", "Not updating")
    page.wait_for(".notice", "The exporter last answered")
