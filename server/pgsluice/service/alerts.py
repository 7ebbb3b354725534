"""Sending the alerts that wait in the database, through Apprise.

Each receiver has a thread of its own, so a slow one delays neither a run nor another receiver. An alert is
deleted in the transaction that held its lock while it was sent. So several servers send it once, and one that
dies in between sends it again.
"""

import hashlib
import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import psycopg
from apprise import Apprise, NotifyFormat, NotifyType
from apprise.conversion import convert_between

from pgsluice import database
from pgsluice.database import Connection, Pool
from pgsluice.errors import PgsluiceError, UsageError

log = logging.getLogger(__name__)
_SQL = database.queries("servers")

# All in seconds.
POLL = 1
LONGEST_PAUSE = 60  # between two tries
PATIENCE = 30  # with a receiver
GRACE = 3  # for a message under way to arrive after a stop
_KEEP_EVERY = 3600
_ABOUT = {
    "news": ("pgsluice: news of {}", NotifyType.INFO),
    "failure": ("pgsluice: {} has failed", NotifyType.FAILURE),
    "recovery": ("pgsluice: {} has recovered", NotifyType.SUCCESS),
}
# Chat services read these even in plain text: @everyone, <!channel>, <address|words>. An invisible joiner
# after the sign keeps it text. Mail and plain web hooks get the text as it is.
_SIGNS, _JOINER = re.compile(r"(?<!\w)@|<"), "\N{WORD JOINER}"
_VERBATIM = re.compile(r"(json|xml|form|mailto)s?://", re.IGNORECASE)
# These show as Markdown what Apprise sends them as text. It escapes for the others that do.
_MARKDOWN = ("Discord", "Mattermost", "Zulip")


class Receiver:
    """Its address may hold secrets. So logs name it by its place, and the database by a digest."""

    def __init__(self, place: int, address: str) -> None:
        self._place, self._digest = place, hashlib.sha256(address.encode()).digest()
        self._is_verbatim, self._apprise = bool(_VERBATIM.match(address)), Apprise()
        if (service := Apprise.instantiate(address)) is None:
            raise UsageError(
                f"address {place} of --notify is none that Apprise can use: it looks like "
                "json://host/path, mailto://user:password@host or slack://token/channel"
            )
        self._apprise.add(service)
        is_plain = service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.TEXT
        self._needs_escapes, self._kept_until = is_plain and service.service_name in _MARKDOWN, 0.0

    def keep(self, connection: Connection) -> None:
        """From now on, alerts are kept for it."""
        if time.monotonic() >= self._kept_until:
            database.alone(connection, _SQL["keep_receiver"].format(digest=self._digest.hex()), durable=True)
            self._kept_until = time.monotonic() + _KEEP_EVERY

    def serve(self, pool: Pool, stop: threading.Event) -> None:
        pause: float = POLL
        while not stop.is_set():
            try:
                with pool.connection() as connection:
                    self.keep(connection)
                    while not stop.is_set() and self._send_next(connection):
                        pause = POLL
                pause = POLL
            except _Refused:
                pause = min(2 * pause, LONGEST_PAUSE)
                message = "receiver %d did not take an alert; trying again in %g s"
                log.warning(message, self._place, pause, extra={"action": "alert_not_sent"})
            except (psycopg.Error, PgsluiceError):
                pass  # the scheduler reports a lost database
            stop.wait(pause)

    def _send_next(self, connection: Connection) -> bool:
        """The oldest, unless another server is sending it."""
        with database.transaction(connection, _SQL["sending"].format(patience=2 * PATIENCE)):
            if (alert := connection.execute(_SQL["take_alert"], [self._digest]).fetchone()) is None:
                return False
            job, about, body = alert
            title, type_ = _ABOUT[about]
            texts = self._as_text(body), self._as_text(title.format(job))
            if not self._apprise.notify(
                *texts, type_, NotifyFormat.TEXT, interpret_escapes=False, timeout=PATIENCE
            ):
                raise _Refused
        message = "%s: sent an alert of its %s to receiver %d"
        log.info(message, job, about, self._place, extra={"action": "alert_sent", "job": job})
        return True

    def _as_text(self, text: str) -> str:
        if self._needs_escapes:
            text = convert_between(NotifyFormat.TEXT, NotifyFormat.MARKDOWN, text)  # type: ignore[no-untyped-call]
        return text if self._is_verbatim else _SIGNS.sub(rf"\g<0>{_JOINER}", text)


class _Refused(Exception):
    """The receiver is down, slow or unwilling."""


def receivers_at(addresses: Sequence[str]) -> list[Receiver]:
    # These quote addresses in their records.
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).propagate = False
        logging.getLogger(name).addHandler(logging.NullHandler())
    return [Receiver(place, address) for place, address in enumerate(dict.fromkeys(addresses), 1)]


@contextmanager
def sending(url: str, receivers: Sequence[Receiver]) -> Iterator[None]:
    stop = threading.Event()
    with Pool(url) as pool:
        # Before this server's first run, whose news they must not miss.
        with suppress(psycopg.Error, PgsluiceError), pool.connection() as connection:
            for receiver in receivers:
                receiver.keep(connection)
        threads = [threading.Thread(target=each.serve, args=[pool, stop], daemon=True) for each in receivers]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            deadline = time.monotonic() + GRACE
            for thread in threads:
                thread.join(max(deadline - time.monotonic(), 0))
