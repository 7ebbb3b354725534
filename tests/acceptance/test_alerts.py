"""`serve --notify`, with a receiver of the test's own on loopback."""

import json
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.server.kinds.test_news import STEADY, sell, started
from tests.serving import refreshed, serving
from tests.support import COMMAND, environment, pgsluice, wait_for

SECRET = "s3cret-t0ken"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        own = self.server
        own.tried.append(message := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if not own.answers.is_set():
            own.answers.wait()
        elif own.status == 200:
            own.taken.append(message)
        self.send_response(own.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    """It takes a message that it answers at once with 200."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as own:
        own.tried, own.taken, own.status, own.answers = [], [], 200, threading.Event()
        own.answers.set()
        own.handle_error = lambda *_: None
        own.host = f"127.0.0.1:{own.server_port}"
        own.address = f"json://user:{SECRET}@{own.host}/{SECRET}?rto=60"
        threading.Thread(target=own.serve_forever, daemon=True).start()
        yield own
        own.answers.set()
        own.shutdown()


@contextmanager
def killed(url, receiver):
    variables = environment(url, {"PGSLUICE_NOTIFY": receiver.address})
    with subprocess.Popen([*COMMAND, "serve"], env=variables) as process:
        try:
            yield
        finally:
            process.kill()


def launch(shop, *items):
    """The last of them is new."""
    sell(shop, 60, STEADY | {(item,): 0.5 for item in items})
    shop.run()


def waiting(shop):
    return shop.value("SELECT count(*) FROM sluice_internal.alert")


def test_two_servers_tell_news_failure_and_recovery_once_and_show_no_secret(shop, url, receiver):
    started(shop)
    with serving(url, "--notify", receiver.address) as one, serving(url, "--notify", receiver.address) as two:
        wait_for(lambda: shop.value("SELECT count(*) = 2 FROM sluice_internal.live_server"))
        assert SECRET not in Path(f"/proc/{one.pid}/cmdline").read_text()
        receiver.status = 500
        sell(shop, 60, STEADY | {("<b>cocoa</b> @everyone",): 0.5})
        refreshed(shop.db)
        wait_for(lambda: receiver.tried)
        shop.db.execute("ALTER TABLE lines RENAME item TO other")
        assert refreshed(shop.db)[0] == refreshed(shop.db)[0] == "failed"
        shop.db.execute("ALTER TABLE lines RENAME other TO item")
        assert refreshed(shop.db)[0] == "ok"
        receiver.status = 200
        wait_for(lambda: not waiting(shop))
    titles = ["pgsluice: news of shop", "pgsluice: shop has failed", "pgsluice: shop has recovered"]
    assert [each["title"] for each in receiver.taken] == titles
    assert receiver.taken[0]["message"] == shop.value("SELECT headline FROM sluice.news('shop')")
    assert 'no column "item"' in receiver.taken[1]["message"]
    log = str(one.records + two.records)
    assert "alert_not_sent" in log and SECRET not in log


def test_no_message_is_lost_to_a_kill_and_a_slow_receiver_delays_no_run(shop, url, receiver):
    started(shop)
    receiver.answers.clear()
    launch(shop, "cocoa")
    with killed(url, receiver):
        wait_for(lambda: receiver.tried)
        sell(shop, 60, STEADY | {("cocoa",): 0.5, ("jam",): 0.5})
        assert refreshed(shop.db, rebuild=True) == ("ok", "rebuild")
        assert len(receiver.tried) == 1
    launch(shop, "cocoa", "jam", "rye")
    receiver.answers.set()
    with serving(url, "--notify", receiver.address), serving(url, "--notify", receiver.address):
        wait_for(
            lambda: not waiting(shop) and shop.value("SELECT count(*) = 3 FROM sluice_internal.live_server")
        )
    assert [each["message"].split()[0] for each in receiver.taken] == ["cocoa", "jam", "rye"]


def test_an_item_stays_text_in_a_chat(shop, url, receiver):
    started(shop)
    launch(shop, "@all <!here> [a](b) *x*")
    with serving(url, "--notify", f"mmost://{receiver.host}/token"):
        (message,) = wait_for(lambda: receiver.taken)
    assert "@all" not in message["text"] and "<!" not in message["text"]
    assert "[a](b)" not in message["text"] and "*x*" not in message["text"]
    assert "@all <!here> [a](b) *x* is new" in message["text"].replace("\\", "").replace(
        "\N{WORD JOINER}", ""
    )


def test_a_wrong_address_is_refused_without_being_shown(url):
    refused = pgsluice("serve", "--notify", f"nowhere://{SECRET}", url=url, check=False)
    assert (
        refused.returncode == 2 and "address 1 of --notify" in refused.stderr and SECRET not in refused.stderr
    )
