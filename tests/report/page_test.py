"""Opens the pages of real tickets in Chromium, and uses them with the mouse and the keyboard.

Usage: page_test.py BUILD_FOLDER [TEST]...   With SCREENSHOTS=FOLDER, each test leaves a picture there.
"""

import functools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from collections.abc import Callable
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.ui import WebDriverWait

BUILD = Path(sys.argv.pop(1)).resolve()
CHECKOUT = Path(__file__).resolve().parents[2]
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
ENVIRONMENT = os.environ | {"OCL_ICD_VENDORS": "pocl.icd", "XDG_CACHE_HOME": str(BUILD / "test-cache")}
# Of the `crash` scenario.
GUILTY_LAUNCH = 16_017
# The layout of the timeline, in pixels.
LABELS, LANE, TRACK = 70, 44, 14


def clrepro(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [BUILD / "bin/clrepro", *arguments]
    return subprocess.run(command, cwd=FOLDER, env=ENVIRONMENT, capture_output=True, text=True)


@functools.cache
def ticket(name: str) -> Path:
    """The folder of the unpacked ticket: of a scenario in tests/apps/pages.c, or of a wrong result."""
    command = "report"
    if name == "wrong_result":
        source = [CHECKOUT / "traces/dead_barrier_loop.cltrace", "--reference", "rusticl.icd"]
    elif name == "unordered":
        command = "catch"
        source = ["--check", "--callers", "--", BUILD / "apps/pages", name]
    elif name == "bad_value":
        command = "catch"
        source = ["--check", "--", BUILD / "apps/frames", "short_curve"]
    elif name == "default_stream":
        source = [CHECKOUT / "traces/cuda/wild.cltrace", "--no-replay"]
    else:
        limit = ["--timeout", "1"] if name == "hang" else []
        clrepro("record", "-o", f"{name}.cltrace", *limit, "--", BUILD / "apps/pages", name)
        # The C program of a hang takes 20 seconds to give up.
        source = [f"{name}.cltrace", *(["--no-replay"] if name == "hang" else [])]
    result = clrepro(command, "-o", f"{name}.zip", *source)
    assert result.returncode == 0, result.stderr
    with zipfile.ZipFile(FOLDER / f"{name}.zip") as archive:
        archive.extractall(FOLDER / name)
    return FOLDER / name


class Page(unittest.TestCase):
    browser: webdriver.Chrome

    @classmethod
    def setUpClass(cls: type["Page"]) -> None:
        options = webdriver.ChromeOptions()
        for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "no-proxy-server"):
            options.add_argument("--" + flag)
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
        options.add_argument("--disable-smooth-scrolling")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        cls.browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self) -> None:
        if folder := os.environ.get("SCREENSHOTS"):
            self.browser.save_screenshot(f"{folder}/{self.id().split('.')[-1]}.png")
        self.assertEqual(self.browser.get_log("browser"), [])

    def open(self, name: str, width: int = 1280, address: str = "") -> None:
        metrics = {"width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.browser.get("about:blank")
        self.browser.get((ticket(name) / "report.html").as_uri() + address)

    def one(self, selector: str) -> WebElement:
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector: str) -> list[WebElement]:
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector: str) -> str:
        return self.one(selector).text

    def centred(self, element: WebElement) -> WebElement:
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def click(self, selector: str, text: str) -> None:
        self.centred(next(element for element in self.all(selector) if element.text == text)).click()

    def mouse(self) -> ActionChains:
        return ActionChains(self.browser, duration=0)

    def press(self, *keys: str) -> None:
        self.mouse().send_keys(*keys).perform()

    def control(self, key: str) -> None:
        self.mouse().key_down(Keys.CONTROL).send_keys(key).key_up(Keys.CONTROL).perform()

    def search(self, text: str) -> None:
        self.centred(self.one("#calls input")).click()
        self.control("a")
        self.press(text)

    def picked(self) -> int:
        return int(self.text(".detail b").split()[1].strip(":").replace(",", ""))

    def selection(self) -> str:
        return self.browser.execute_script("return getSelection().toString()")

    def eventually(self, holds: Callable[[], bool]) -> None:
        WebDriverWait(self.browser, 60, poll_frequency=0.05).until(lambda _: holds())

    def is_in_sight(self, element: WebElement) -> bool:
        script = """const box = arguments[0].getBoundingClientRect();
                    const x = Math.max(0, box.left) + 90, y = box.top + box.height / 2;
                    return arguments[0].contains(document.elementFromPoint(x, y))"""
        return self.browser.execute_script(script, element)

    def point_at_timeline(self, x: int, lane: int, track: int) -> ActionChains:
        canvas = self.centred(self.one("#timeline canvas"))
        y = lane * LANE + track * TRACK + TRACK // 2
        size = canvas.size
        return self.mouse().move_to_element_with_offset(
            canvas, x - size["width"] // 2, y - size["height"] // 2
        )

    def calls_in_timeline(self) -> tuple[int, int]:
        _, first, _, last = self.text("#timeline [role=status]").replace(",", "").split()
        return int(first), int(last)

    def test_the_guilty_launch_is_marked_with_its_arguments_and_memory(self) -> None:
        self.open("crash")
        self.click("nav a", "Calls")
        self.assertIn("the application's bug", self.text("header"))
        self.assertEqual(self.picked(), GUILTY_LAUNCH)
        self.assertIn("guilty launch", self.text(".row.picked"))
        self.assertTrue(self.is_in_sight(self.one(".row.picked")))
        for part in ("global const int *in = mem", "7, 8, 9, 1073741824", "int scale = 4096", "Before"):
            self.assertIn(part, self.text(".detail"))

    def test_a_buffer_finds_its_launches_and_only_the_guilty_ones_have_previews(self) -> None:
        self.open("crash")
        buffers = [link.text for link in self.all(".argument > a")]
        self.assertCountEqual([link.text for link in self.all("#data a[href^='#find']")], buffers)
        self.click(".argument > a", buffers[1])
        self.assertEqual(len(self.all("#calls .row")), 3)
        self.assertIn("clEnqueueNDRangeKernel", self.all("#calls .row")[2].text)

    def test_a_click_on_the_timeline_picks_a_call_of_that_kind_and_place(self) -> None:
        self.open("crash")
        width = self.one("#timeline canvas").size["width"]
        tracks = {(0, 0): "NDRangeKernel", (0, 1): "ReadBuffer", (0, 2): "clFinish", (1, 1): "FillBuffer"}
        places = random.Random(1).sample(range(LABELS + 5, width - 5), 40)
        for x, ((lane, track), function) in zip(places, list(tracks.items()) * 10, strict=True):
            self.point_at_timeline(x, lane, track).click().perform()
            self.assertIn(function, self.text(".detail b"))
            self.assertAlmostEqual(self.picked(), (x - LABELS) / (width - LABELS) * GUILTY_LAUNCH, delta=40)

    def test_the_timeline_zooms_and_names_what_the_pointer_is_on(self) -> None:
        self.open("crash")
        whole = self.calls_in_timeline()
        self.point_at_timeline(400, 0, 0).click_and_hold().move_by_offset(30, 0).release().perform()
        first, last = self.calls_in_timeline()
        self.assertTrue(4000 < first < last < first + 600, (first, last))
        self.press(Keys.ARROW_RIGHT)
        self.assertGreater(self.calls_in_timeline()[0], first)
        self.press("0")
        self.assertEqual(self.calls_in_timeline(), whole)
        self.click("#timeline button", "+")
        self.click("#timeline button", "+")
        first, last = self.calls_in_timeline()
        self.assertTrue(GUILTY_LAUNCH - 1100 < first < GUILTY_LAUNCH <= last, (first, last))
        self.point_at_timeline(600, 0, 0).perform()
        self.assertRegex(self.text(".tip"), r"^call 15,\d+: clEnqueueNDRangeKernel `work`$")

    def test_a_long_source_opens_at_the_guilty_kernel_and_is_there_whole(self) -> None:
        self.open("crash")
        source = next((ticket("crash") / "source").iterdir()).read_text()
        self.click("nav a", "Kernel")
        self.assertRegex(self.text("#kernel mark"), r"kernel void wild|out\[")
        self.assertTrue(self.is_in_sight(self.one("#kernel mark")))
        # What the browser's own search does.
        self.assertTrue(self.browser.execute_script("return window.find('// line 202')"))
        self.one("#kernel mark").click()
        self.control("a")
        self.assertEqual(self.selection().rstrip(), source.rstrip())
        self.click("#kernel button", "Copy")
        self.centred(self.one("#calls input")).click()
        self.control("v")
        self.assertEqual(self.one("#calls input").get_property("value").split(), source.split())

    def test_the_page_has_the_c_program(self) -> None:
        self.open("wrong_result")
        self.click("nav a", "repro.c")
        self.one("#program .source").click()
        self.control("a")
        self.assertEqual(self.selection().rstrip(), (ticket("wrong_result") / "repro.c").read_text().rstrip())

    def test_text_in_a_row_can_be_selected(self) -> None:
        self.open("crash")
        self.click("nav a", "Calls")
        number = self.one(".row.picked").find_element(By.XPATH, "preceding-sibling::div[1]/span")
        drag = self.mouse().move_to_element(number).move_by_offset(50, 0).click_and_hold()
        drag.move_by_offset(100, 0).move_by_offset(200, 0).release().perform()
        self.assertIn("KernelArg(kernel=kernel", self.selection())

    def test_the_keyboard_reaches_rows_and_links(self) -> None:
        self.open("threads")
        for _ in range(40):
            self.press(Keys.TAB)
            if self.browser.switch_to.active_element == self.one("#calls .list"):
                break
        self.press(Keys.END, Keys.HOME, Keys.ARROW_DOWN * 5, Keys.ARROW_UP)
        self.assertEqual(self.picked(), 4)
        self.press(Keys.ENTER, Keys.TAB)
        name = self.browser.switch_to.active_element.text
        self.press(Keys.ENTER)
        self.assertRegex(name, r"^mem\d+$")
        self.assertEqual(self.one("#calls input").get_property("value"), name)
        self.assertEqual(len(self.all("#calls .row")), 7)

    def test_a_narrow_window_leaves_room_for_values(self) -> None:
        for name in ("hang", "build_error", "threads", "wrong_result", "crash"):
            self.open(name, width=320)
            script = "return Math.min(...[...document.querySelectorAll('dd')].map((dd) => dd.clientWidth))"
            self.assertGreater(self.browser.execute_script(script), 240, name)
            self.assertLessEqual(self.browser.execute_script("return document.body.scrollWidth"), 320, name)
        self.centred(self.one(".detail"))

    def test_a_call_is_found_by_its_number_however_that_is_written(self) -> None:
        self.open("crash")
        for text, number in {"15516": 15516, "call 15,517": 15517, "#12": 12, "1,000": 1000}.items():
            self.search(text)
            self.assertEqual(self.picked(), number)
            self.assertTrue(self.is_in_sight(self.one(".row.picked")))
        self.search("call 99999")
        self.assertIn("there is no call 99,999", self.text("#calls [role=status]"))

    def test_the_verdict_links_to_its_call_and_back_undoes_each_jump(self) -> None:
        self.open("crash", address="#call=20")
        self.assertEqual(self.picked(), 20)
        self.search("clFinish")
        link = self.centred(self.one("#verdict a"))
        link.click()
        self.assertEqual(f"call {self.picked():,}", link.text)
        self.assertTrue(self.is_in_sight(self.one(".row.picked")))
        self.click("#calls .tools a", "Guilty launch")
        self.click(".argument a", f"call {GUILTY_LAUNCH - 1:,}")
        self.assertEqual(self.picked(), GUILTY_LAUNCH - 1)
        self.browser.back()
        self.eventually(lambda: self.picked() == GUILTY_LAUNCH)
        while self.browser.current_url.split("#")[1] != "call=20":
            self.browser.back()
        self.eventually(lambda: self.one("#calls input").get_property("value") == "clFinish")
        self.assertIn("clFinish", self.text("#calls .row"))
        self.eventually(lambda: 0 < link.rect["y"] - self.browser.execute_script("return scrollY") < 1000)

    def test_a_wrong_result_has_its_reference_and_expected_beside_actual(self) -> None:
        self.open("wrong_result")
        self.assertEqual([cell.text for cell in self.all("#results td")], ["1", "20", "10"])
        self.assertRegex(self.text("#verdict"), r"Reference device\s+llvmpipe")
        self.assertRegex(self.text("#other-drivers"), r"llvmpipe.*: ok \(the reference\)")
        self.assertNotIn("read back", self.text("main"))
        self.assertIn("| 1 | 20 | 10 |", (ticket("wrong_result") / "report.md").read_text())
        self.click("nav a", "Calls")
        self.assertEqual([side.text for side in self.all(".detail .side pre")], ["0, 0", "10, 10"])

    def test_a_build_error_has_its_log_and_no_bad_version(self) -> None:
        self.open("build_error")
        message = "2:10: use of undeclared identifier 'missing'"
        self.assertIn(message, self.text("#build-log"))
        for name in ("build.log", "report.md"):
            self.assertIn(message, (ticket("build_error") / name).read_text())
        self.assertIn("the application's bug", self.text("header"))
        self.assertNotIn("bad version", self.text("main"))

    def test_calls_of_the_recording_are_not_taken_for_the_small_case(self) -> None:
        self.open("unordered")
        self.assertIn("(call 1,007 of the recording)", self.text("#verdict"))
        self.assertRegex(self.text("#evidence"), r"call 5 of the recording was made in unordered \(pages.c:")
        self.assertEqual([link.text for link in self.all("#evidence a")], [])
        self.centred(self.one("#verdict a")).click()
        self.assertRegex(self.text(".detail"), r"clEnqueueReadBuffer[^$]*Made in unordered \(pages.c:\d+\)")

    def test_the_chain_leads_to_its_call_and_the_bad_element_is_marked(self) -> None:
        self.open("bad_value")
        self.assertIn("most likely the application's bug", self.text("header"))
        self.assertRegex(
            self.text("#the-bad-value"), r"in\[210001\] = 255[^$]*call \d+ of the recording[^$]*small case"
        )
        self.assertRegex(
            self.text(".detail"), r"The bad value: in\[\d+\] = 255[^$]*The bad access: .*curve\[252\]"
        )
        self.centred(self.one("#the-bad-value a")).click()
        self.assertIn("clCreateBuffer", self.text(".detail b"))

    def test_the_failures_mark_in_the_timeline_opens_the_guilty_launch_in_sight(self) -> None:
        self.open("crash")
        self.search("5")
        self.point_at_timeline(self.one("#timeline canvas").size["width"] - 2, 1, 1).click().perform()
        self.assertEqual(self.picked(), GUILTY_LAUNCH)
        self.assertTrue(self.is_in_sight(self.one(".detail b")))

    def test_the_default_stream_has_a_timeline(self) -> None:
        self.open("default_stream")
        self.assertTrue(self.one("#timeline canvas").is_displayed())

    def test_a_search_ignores_case_hides_what_it_did_not_find_and_is_undone_by_back(self) -> None:
        self.open("crash")
        self.search("212")
        self.assertEqual(self.picked(), 212)
        self.browser.back()
        self.eventually(lambda: self.picked() == GUILTY_LAUNCH)
        self.search("FILLBUFFER MEM")
        self.assertIn("FillBuffer", self.text("#calls .row"))
        self.assertFalse(self.one(".detail").is_displayed())

    def test_a_hang_leads_to_the_call_that_never_returned(self) -> None:
        self.open("hang")
        self.search("0")
        self.centred(self.one("#verdict a")).click()
        self.assertIn("clFinish -> never returned", self.text(".detail b"))

    def test_errors_are_not_passed_over_and_threads_are_told_apart(self) -> None:
        self.open("threads")
        self.assertNotIn("nothing in OpenCL failed", self.text("main"))
        self.assertIn("3 calls returned errors", self.text("h1"))
        self.click("#calls .tools a", "3 errors")
        calls = json.loads(clrepro("dump", "threads.cltrace", "--json").stdout)["calls"]
        failed = [[str(call["index"]), f"t{call['thread']}"] for call in calls if call.get("status")]
        shown = [
            [part.text.strip() for part in row.find_elements(By.TAG_NAME, "span")] for row in self.all(".row")
        ]
        self.assertEqual(shown, failed)


if __name__ == "__main__":
    unittest.main()
