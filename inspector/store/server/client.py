"""The only code that talks to a server. It sends only requests that read, and follows no redirect."""

import ipaddress
import math
import os
import re
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urljoin, urlsplit

import httpx
import msgspec

from inspector.codec.json import JsonValue
from inspector.codec.value import DAMAGE
from inspector.store.server.address import KEY_HEADER, Address
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.pacing import report_progress
from inspector.support.units import format_size

T = TypeVar("T")
TIMEOUT_VARIABLE = "LGI_HTTP_TIMEOUT"
LARGEST_ANSWER = 256_000_000
_TIMEOUT_SECONDS = 30
# Before each new try.
PAUSES = (0.25, 1.0, 3.0)
_LONGEST_WAIT_SECONDS = 60
_LOOK_SECONDS = 0.05
_GATEWAY = (502, 503, 504)
_ID = r"(?!\.\.?(?:/|$))[^/]+"
_READS = {
    "GET": re.compile(rf"/threads/{_ID}(/runs)?"),
    "POST": re.compile(rf"/threads/(search|count|{_ID}/history)|/store/(namespaces|items/search)"),
}


class Failure(InspectorError):
    """Of one request. Others may still be answered."""

    def __init__(self, reason: str, fix: str, status: int | None = None, may_be_size: bool = False) -> None:
        super().__init__(f"{reason}. {fix}")
        self.reason, self.fix, self.status = reason, fix, status
        # Whether a smaller page might get through.
        self.may_be_size = may_be_size

    @property
    def is_unsupported(self) -> bool:
        """An older server, or Aegra, refuses a field or a limit that it does not know."""
        return self.status in (400, 422)


class _Answer(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytearray


class Client:
    def __init__(self, address: Address) -> None:
        self._address, self.url = address, address.url
        self._seconds = _timeout()
        try:
            self._http = httpx.Client(
                headers={"accept": "application/json", **address.headers},
                timeout=self._seconds,
                follow_redirects=False,
                trust_env=not _is_loopback(address.host),  # a proxy would look for the server on its own machine
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            raise InspectorError(
                f"The proxy or the certificates in the environment cannot be used ({type(error).__name__}). Check "
                "HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
            ) from None

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, kind: type[T], **query: Any) -> T:
        return self._decoded(self._ask("GET", path, {"params": query}), kind)

    def post(self, path: str, kind: type[T], body: Mapping[str, Any]) -> T:
        return self._decoded(self._ask("POST", path, {"json": body}), kind)

    def _decoded(self, body: bytearray, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(_without_lone_surrogates(body), type=kind)
        except (*DAMAGE, RecursionError):
            what = "a web page" if body.lstrip()[:1] == b"<" else "something else than LangGraph's JSON"
            raise Failure(
                f"{self.url} answered with {what}",
                "Check that this is the address of the API, and that no login page stands before it.",
            ) from None

    def _ask(self, method: str, path: str, content: Mapping[str, Any]) -> bytearray:
        if not _READS[method].fullmatch(path):
            raise Failure(f"{method} {path[:100]} is not a request that reads", "Check the thread's id.", 404)
        for attempt, pause in enumerate((*PAUSES, None)):
            try:
                answer = self._awaited(method, path, content)
            except (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError, httpx.DecodingError):
                if pause is None:
                    raise Failure(f"{self.url} broke off its answer", "See its log.", may_be_size=True) from None
                _sleep(pause)
                continue
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                raise self._unreached(error) from None
            if 200 <= answer.status < 300:
                return answer.body
            asked = _retry_after(answer.headers.get("retry-after", ""))
            # A 500 is most often the same again, as when a graph cannot read its thread.
            may_pass = answer.status in (408, 429, *_GATEWAY) or (answer.status == 500 and attempt == 0)
            if pause is None or not may_pass or (asked or 0) > _LONGEST_WAIT_SECONDS:
                break
            _sleep(pause if asked is None else asked)
        raise self._refused(answer, asked)

    def _awaited(self, method: str, path: str, content: Mapping[str, Any]) -> _Answer:
        """On a thread of its own, since a socket's read cannot be cancelled, and may trickle for ever."""
        stop_if_cancelled()
        future, is_unwanted = Future[_Answer](), threading.Event()

        def fetch() -> None:
            try:
                future.set_result(self._fetch(method, path, content, is_unwanted))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=fetch, daemon=True).start()
        deadline = time.monotonic() + self._seconds
        try:
            while not wait([future], _LOOK_SECONDS).done:
                stop_if_cancelled()
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
            return future.result()
        finally:
            is_unwanted.set()

    def _fetch(self, method: str, path: str, content: Mapping[str, Any], is_unwanted: threading.Event) -> _Answer:
        with self._http.stream(method, self.url + path, **content) as response:
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > LARGEST_ANSWER or is_unwanted.is_set():
                    reason = f"{self.url} sent over {format_size(LARGEST_ANSWER)} in one answer"
                    raise Failure(reason, "That is more than lgi takes. Open its database instead.", may_be_size=True)
            return _Answer(response.status_code, response.headers, body)

    def _unreached(self, error: Exception) -> InspectorError:
        if isinstance(error, httpx.TimeoutException) and not isinstance(error, httpx.ConnectTimeout):
            fix = f"Set {TIMEOUT_VARIABLE} to more seconds, or try again."
            return Failure(f"{self.url} did not answer in {self._seconds:g} s", fix, may_be_size=True)
        cause = self._quoted(re.sub(r"^\[Errno -?\d+\] ", "", str(error))) or type(error).__name__
        fix = "Check the address, and that the server is running."
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            fix = "If a private authority signed its certificate, name that authority's file in SSL_CERT_FILE."
        elif "SSL" in cause:
            fix = "If it has no TLS, as `langgraph dev` has none, use http://."
        return InspectorError(f"lgi cannot reach {self.url}: {cause}. {fix}")

    def _refused(self, answer: _Answer, asked: float | None) -> InspectorError:
        status = answer.status
        if 300 <= status < 400:
            return InspectorError(
                f"{self.url} redirects to {self._destination(answer)}. lgi follows no redirect, so that no key goes "
                "astray. If that is the server, give its address. If it is a login, send a key with --header."
            )
        detail = self._quoted(_detail(answer.body))
        said = f"{self.url} answered {status} ({detail or httpx.codes.get_reason_phrase(status) or 'no reason'})"
        if status == 401:
            return InspectorError(f"{said}. {self._key_advice()}")
        if status == 429:
            when = "later" if asked is None else f"in {math.ceil(asked):,} s"
            return InspectorError(f"{said}: it limits how often it is asked. Try again {when}.")
        fix = self._key_advice() if status == 403 else "Its log has the cause."
        return Failure(said, fix, status, may_be_size=status in (408, 413, *_GATEWAY))

    def _key_advice(self) -> str:
        headers, variable = self._address.headers, self._address.key_variable
        if headers:
            return f"It was sent {' and '.join(headers)}. Check that the key is valid, and may read threads."
        unsent = f"{variable} goes only to LangChain's own hosts, over https, unless you ask. " if variable else ""
        flag = f'--header "{KEY_HEADER}: ${variable or "KEY"}"'
        return f"{unsent}Send a key with {flag}, or whichever header this server takes."

    def _destination(self, answer: _Answer) -> str:
        """With no user or query, which may hold a token."""
        with suppress(ValueError):
            parts = urlsplit(urljoin(f"{self.url}/", answer.headers.get("location", "")))
            path = parts.path.partition("/threads/")[0]
            return self._quoted(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}")
        return "another address"

    def _quoted(self, text: str) -> str:
        return " ".join(self._address.masked(text).split())[:200].rstrip(".")


def _timeout() -> float:
    typed = os.environ.get(TIMEOUT_VARIABLE, "").strip()
    with suppress(ValueError):
        if 0 < (seconds := float(typed.removesuffix("s") or _TIMEOUT_SECONDS)) < 1_000_000:
            return seconds
    raise InspectorError(f"{TIMEOUT_VARIABLE} is not a number of seconds. Set it to one, such as 120.")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host == "localhost"


def _retry_after(header: str) -> float | None:
    """Seconds, or a date."""
    if re.fullmatch(r"\d{1,9}(\.\d+)?", header.strip()):
        return float(header)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    return None


def _sleep(seconds: float) -> None:
    start, whole = time.monotonic(), math.ceil(seconds)
    while (waited := time.monotonic() - start) < seconds:
        stop_if_cancelled()
        report_progress("seconds until the server is asked again", int(waited), whole)
        time.sleep(_LOOK_SECONDS)
    report_progress("seconds until the server is asked again", whole, whole)


def _detail(body: bytearray) -> str:
    text = bytes(body[:100_000]).strip()
    if text[:1] == b"{":
        said = JsonValue(msgspec.Raw(text))
        return next(filter(None, map(said.text_field, ("detail", "message", "error"))), "")
    return "" if text[:1] == b"<" else text.decode(errors="replace")


_ESCAPES = re.compile(rb"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)


def _without_lone_surrogates(body: bytearray) -> bytes | bytearray:
    """JavaScript writes half an emoji where a text was cut, and msgspec would refuse the whole page for it."""
    if b"\\ud" not in body and b"\\uD" not in body:
        return body
    return _ESCAPES.sub(lambda match: rb"\ufffd" if match[1] else match[0], body)
