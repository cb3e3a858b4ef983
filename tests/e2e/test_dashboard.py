"""The dashboard, in headless Chromium. SYNCLINE_TEST_SCREENSHOTS names a folder for pictures of each step."""

import os

import pytest
from chain import in_order
from samples import COMMANDS, CONTACTS
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service as Driver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from harness.backups import Backup
from harness.servers import program, wait_until

pytestmark = pytest.mark.routes(source="sqlite", target="sqlite")
MARKUP = "<img src=x onerror=alert(1)>"


class Page:
    def __init__(self, browser):
        self.browser = browser

    def until(self, holds):
        wait = WebDriverWait(self.browser, 60, 0.05, [StaleElementReferenceException])
        return wait.until(lambda _: holds(), self.text)

    @property
    def text(self):
        return self.browser.find_element(By.TAG_NAME, "body").text

    def shows(self, *texts, picture=None):
        self.until(lambda: all(text.lower() in self.text.lower() for text in texts))
        assert self.browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        assert self.browser.find_elements(By.TAG_NAME, "img") == []
        if picture and "SYNCLINE_TEST_SCREENSHOTS" in os.environ:
            self.browser.save_screenshot(f"{os.environ['SYNCLINE_TEST_SCREENSHOTS']}/{picture}.png")

    def find(self, path):
        return self.until(lambda: self.browser.find_elements(By.XPATH, path))[-1]

    def click(self, name):
        path = f"//*[self::button or self::a][starts-with(@aria-label, '{name}') or . = '{name}']"
        self.until(lambda: self.find(path).click() is None)

    def field(self, label):
        return self.find(f"//label[starts-with(., '{label}')]/*[@name]")

    def log_in(self, server, token=None):
        self.browser.get(server.url)
        self.field("Token").send_keys(token or server.token, Keys.ENTER)

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


@pytest.fixture
def page():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "disable-gpu", "no-proxy-server"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(service=Driver(program("chromedriver")), options=options) as browser:
        page = Page(browser)
        page.resize(1200, 860)
        yield page
        assert [each for each in browser.get_log("browser") if each["source"] != "network"] == []


@pytest.fixture
def server(chain, serve, database):
    chain.open("--on-conflict", "t.a=manual", schema="CREATE TABLE t (id INTEGER PRIMARY KEY, a TEXT, b TEXT, n INT);")
    chain.outside, target = database("sqlite"), database("postgres")
    chain.outside.run(f"{CONTACTS} INSERT INTO contacts (name, age) VALUES ('{MARKUP}', 9007199254740993), ('ok', 1)")
    target.run("CREATE TABLE contacts (id bigint PRIMARY KEY, name varchar(2), age bigint, modified timestamptz)")
    return serve(
        jobs={
            "pull": {"source": "adapter:crm", "target": target.address},
            MARKUP: {"source": chain.head.address, "target": "copy.db", "max-rate": 1000},
        },
        publishers={"office": {"database": chain.head.address, "follow": True, "every": "100ms"}},
        adapters={"crm": {"command": COMMANDS["python"]}},
    )


def test_a_failed_job_is_mended_through_its_form_and_shows_its_rejects(page, server, chain):
    page.log_in(server, "wrong")
    page.shows("not valid", picture="login")
    page.log_in(server)
    page.click("Run: pull")
    page.shows("set the parameter database", MARKUP, picture="jobs-failed")
    page.click("Adapters")
    page.field("Database").send_keys(str(chain.outside.path))
    page.field("Password").send_keys("hunter2")
    page.field("Most records").send_keys("many", Keys.ENTER)
    page.shows("takes a number")
    page.field("Most records").send_keys(Keys.BACKSPACE * 4, "50", Keys.ENTER)
    page.until(lambda: page.field("Password").get_attribute("placeholder").startswith("Stored"))
    page.shows("Saved", picture="adapters")
    assert "hunter2" not in page.browser.page_source and page.field("Password").get_attribute("value") == ""
    page.click("Jobs")
    page.click("Run: pull")
    page.shows("attention")
    page.click("Rejects")
    page.shows(MARKUP, "9007199254740993", picture="rejects")
    page.click("Runs")
    page.shows("attention", "failed", picture="runs")
    page.click(f"pull #{server.job('pull')['last_run']['id']}")
    page.shows("contacts", "Inserted", picture="run")


def test_progress_pause_and_plots(page, server, chain):
    chain.head.run(
        f'CREATE TABLE "{MARKUP}" (id INTEGER PRIMARY KEY); INSERT INTO "{MARKUP}" SELECT * FROM '
        + chain.head.series(90_000)
    )
    page.log_in(server)
    page.click(MARKUP)
    page.shows("on demand", "No runs yet")
    page.click("Run: ")
    page.shows(f"copying {MARKUP}")
    page.find("//*[@class='line']")
    page.shows("running", picture="job")
    page.click("Pause: ")
    page.shows("paused", "stopped")
    page.click("Resume: ")
    wait_until(lambda: not server.job("%3Cimg%20src=x%20onerror=alert(1)%3E")["paused"], "the job")


def test_conflicts_and_sites(page, server, chain):
    page.log_in(server)
    page.click("Sites")
    page.click("Deactivate: b")
    page.shows("inactive")
    backup = Backup(chain.b)
    in_order(
        (chain.head, f"UPDATE t SET a = '{MARKUP}' WHERE id = 1"), (chain.b, "UPDATE t SET a = 'theirs' WHERE id = 1")
    )
    page.click("Activate: b")
    page.click("1 waiting")
    page.shows(MARKUP, "theirs", "changed by both", picture="conflicts")
    page.click("Keep b")
    page.shows("Nothing waits")
    assert chain.cell("a", 1) == "theirs"
    backup.restore(chain.b)
    page.click("Sites")
    page.click("Recover: b")
    page.shows("Rebuild", picture="recover")
    page.find("//dialog//button[. = 'Recover']").click()
    page.shows("back in service")
    page.click("b")
    page.shows("Publishing log of b", "Import from b", "in step", picture="sites")
    assert chain.b.value("SELECT a FROM t WHERE id = 1") == "theirs"


def test_by_keyboard_on_a_phone_and_read_only(page, server):
    page.resize(375, 740)
    page.log_in(server)
    page.shows("following", picture="phone-jobs")
    while page.browser.switch_to.active_element.get_attribute("aria-label") != "Pause: office":
        ActionChains(page.browser).send_keys(Keys.TAB).perform()
    for state, button in (("office is paused", "Resume: office"), ("office goes on", "Pause: office")):
        ActionChains(page.browser).send_keys(Keys.ENTER).perform()
        page.shows(state)
        page.until(lambda: page.browser.switch_to.active_element.get_attribute("aria-label") == button)
    page.click("Log out")
    page.log_in(server, server.add_token("read"))
    for name, text in (("Sites", "in step"), ("Adapters", "Password"), ("Runs", "office"), ("Jobs", "Read-only")):
        page.click(name)
        page.shows(text, picture=f"phone-read-{name.lower()}")
        assert [each.text for each in page.browser.find_elements(By.CSS_SELECTOR, "main button")] == []


def test_empty_and_error_states(page, serve):
    server = serve()
    page.log_in(server)
    for name in ("Runs", "Sites", "Conflicts", "Rejects", "Adapters", "Jobs"):
        page.click(name)
        page.until(lambda: page.find("//h1").text == name and page.find("//*[@class='empty']"))
    server.reload(jobs={"a": {}})
    page.shows("was not reloaded", "no source", picture="empty")
    server.stop()
    page.shows("does not answer")
