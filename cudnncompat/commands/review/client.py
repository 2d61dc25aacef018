"""GitHub's REST API: paging, redirects and rate limits, with the token kept to one host."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import httpx

from cudnncompat import __version__
from cudnncompat.errors import UsageError

MOST_RETRIES = 3
# Seconds that one run may spend waiting for rate limits.
LONGEST_WAIT = 300
_MOST_REDIRECTS = 5
_MOST_PAGES = 100
_TIMEOUT = 30


class ApiError(UsageError):
    """A failed request. `status` is GitHub's final answer, or 0 if there was none.

    `is_refusal` is set if the token lacks a permission.
    """

    def __init__(self, message: str, status: int = 0, is_refusal: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.is_refusal = is_refusal


class UncertainError(ApiError):
    """A write got no clear answer, so it may have taken effect.

    `wait` is the number of seconds that the server asked for, if it did.
    """

    def __init__(self, message: str, wait: float | None) -> None:
        super().__init__(message)
        self.wait = wait


def dig(value: Any, *keys: str) -> Any:
    """A field deep in JSON, or None if the shape is another."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


class Client:
    """A connection to the API, which tells `say` about each wait. Close it after use."""

    def __init__(self, address: str, token: str, say: Callable[[str], None]) -> None:
        self._token = token
        self._say = say
        self._waited = 0.0
        self._has_written = False
        headers = {
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            "User-Agent": f"cudnncompat/{__version__}",
        }
        if token:
            headers["Authorization"] = f"Bearer {token}"
        try:
            self._http = httpx.Client(base_url=address, headers=headers, timeout=_TIMEOUT)
        except (httpx.InvalidURL, ValueError, ImportError) as error:
            raise self._error(f"cannot use GITHUB_API_URL or the proxy settings: {error}") from None

    def close(self) -> None:
        self._http.close()

    def get(self, path: str) -> Any:
        return self._json(self._send("GET", path))

    def pages(self, path: str, **query: str) -> Iterator[Any]:
        """Every item of a list."""
        url = httpx.URL(path, params={**query, "per_page": "100"})
        for _ in range(_MOST_PAGES):
            response = self._send("GET", url)
            items = self._json(response)
            if not isinstance(items, list):
                raise self._error(f"GET {path}: the answer is not a list")
            yield from items
            if not (link := response.links.get("next", {}).get("url")):
                return
            url = self._follow(response, link, "a paging link")
        raise self._error(f"GET {path}: more than {_MOST_PAGES} pages")

    def write(self, method: str, path: str, body: dict[str, Any]) -> None:
        if self._has_written:
            # GitHub asks for a second between writes.
            time.sleep(1)
        self._has_written = True
        self._send(method, path, body)

    def _send(self, method: str, url: httpx.URL | str, body: object = None) -> httpx.Response:
        for attempt in range(MOST_RETRIES + 1):
            is_uncertain, wait = True, None
            try:
                response = self._redirected(method, url, body)
            except httpx.HTTPError as error:
                cause = f"no answer from {self._http.base_url.host}: {error}"
            else:
                if response.is_success:
                    return response
                cause, wait = _complaint(response), _asked_wait(response, attempt)
                is_uncertain = (status := response.status_code) >= 500
                if wait is None and not is_uncertain:
                    # GitHub hides what a token may not write to behind a 404.
                    refused = status == 403 or (status == 404 and method != "GET")
                    raise ApiError(self._hidden(f"{method} {_path(url)}: {cause}"), status, refused)
            cause = self._hidden(f"{method} {_path(url)}: {cause}")
            if is_uncertain and method == "POST":
                raise UncertainError(cause, wait)
            if attempt == MOST_RETRIES or not self.back_off(cause, attempt, wait):
                break
        raise ApiError(f"{cause}; giving up")

    def back_off(self, cause: str, attempt: int, wait: float | None) -> bool:
        """Wait as asked, or twice as long at each attempt. Return False past the run's limit."""
        wait = 2**attempt if wait is None else wait
        if self._waited + wait > LONGEST_WAIT:
            return False
        self._say(f"{cause}; trying again in {wait:.0f} s")
        self._waited += wait
        time.sleep(wait)
        return True

    def _redirected(self, method: str, url: httpx.URL | str, body: object) -> httpx.Response:
        """httpx would turn a redirected POST into a GET, and follow it to any host."""
        for _ in range(_MOST_REDIRECTS + 1):
            response = self._http.request(method, url, json=body)
            if not response.has_redirect_location:
                return response
            url = self._follow(response, response.headers["location"], "a redirect")
        raise self._error(f"{method} {_path(url)}: more than {_MOST_REDIRECTS} redirects")

    def _follow(self, response: httpx.Response, link: str, kind: str) -> httpx.URL:
        base = self._http.base_url
        try:
            url = response.url.join(link)
        except (httpx.InvalidURL, ValueError):
            raise self._error(f"{kind} is not a valid address") from None
        if (url.scheme, url.host, url.port) != (base.scheme, base.host, base.port):
            where = f"{url.scheme}://{url.netloc.decode()}"
            raise self._error(f"{kind} leads to another host, {where}, so it is not followed")
        return url

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except (ValueError, RecursionError):
            cause = "the answer is not JSON; is GITHUB_API_URL right?"
            raise self._error(f"GET {response.url.path}: {cause}") from None

    def _hidden(self, message: str) -> str:
        """A proxy's error page may repeat the request's headers."""
        return (message.replace(self._token, "***") if self._token else message)[:1000]

    def _error(self, message: str) -> ApiError:
        return ApiError(self._hidden(message))


def _path(url: httpx.URL | str) -> str:
    return httpx.URL(url).path


def _complaint(response: httpx.Response) -> str:
    try:
        answer = response.json()
    except (ValueError, RecursionError):
        answer = None
    errors = dig(answer, "errors")
    details = (
        [dig(error, "message") or error for error in errors] if isinstance(errors, list) else []
    )
    words = [dig(answer, "message") or response.reason_phrase, *details]
    return f"{response.status_code} " + ": ".join(map(str, words))


def _asked_wait(response: httpx.Response, attempt: int) -> float | None:
    """Seconds to wait, for a rate limit or a busy server. A plain 403 is a missing permission."""
    headers = response.headers
    after, reset = (headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset"))
    if response.status_code not in (403, 429):
        return float(after) if response.is_server_error and after.isdecimal() else None
    spent = headers.get("x-ratelimit-remaining") == "0"
    if after.isdecimal():
        return float(after)
    if spent and reset.isdecimal():
        return max(float(reset) - time.time(), 0) + 1
    if after or spent or response.status_code == 429 or "rate limit" in response.text.lower():
        return 60.0 * (1 << attempt)
    return None
