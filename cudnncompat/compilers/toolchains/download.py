"""Finds an archive by its name, and reads as little of it as the server allows."""

import io
import posixpath
import ssl
from collections.abc import Callable, Iterator
from typing import IO, Any

import httpx2
from unearth import Link, PackageFinder
from unearth.auth import MultiDomainBasicAuth
from unearth.collector import (
    LinkCollectError,
    collect_links_from_location,
    fetch_page,
    parse_html_page,
    parse_json_response,
)
from unearth.fetchers import PyPIClient

from cudnncompat.compilers.toolchains.settings import conda_channel, pip_settings

# The end of a zip file, which has the list of its files unless there are very many.
_TAIL = 2**16


class DownloadError(Exception):
    """An archive could not be had. The message is the cause, and has no password in it."""


class Sources:
    """The user's package indexes and conda channel."""

    def __init__(self) -> None:
        pip = pip_settings()
        usual = PackageFinder().sources[0]["url"]
        self._indexes = [pip.get("index-url", usual), *pip.get("extra-index-url", "").split()]
        if pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):
            self._indexes = []
        self._folders = pip.get("find-links", "").split()
        try:
            verify = ssl.create_default_context(cafile=pip["cert"]) if "cert" in pip else None
            if "client-cert" in pip:
                verify = verify or httpx2.create_ssl_context()
                verify.load_cert_chain(pip["client-cert"])
            # unearth's own client does not fit the protocol that its functions ask for.
            self.session: Any = PyPIClient(
                trusted_hosts=pip.get("trusted-host", "").split(),
                verify=verify or True,
                timeout=float(pip.get("timeout") or pip.get("default-timeout") or 60),
                proxy=pip.get("proxy"),
                follow_redirects=True,
            )
        except (OSError, ValueError) as error:
            raise DownloadError(f"pip's cert, proxy or timeout is wrong: {error}") from None
        self.session.auth = MultiDomainBasicAuth(prompting=False, index_urls=self._indexes)

    def locate(self, archive: str) -> Link:
        """Return the address of a wheel, or of a conda package such as `noarch/a-1-0.conda`."""
        if not archive.endswith(".whl"):
            return Link(f"{conda_channel()}/{archive}")
        causes: list[str] = []
        for link in self.links(archive.partition("-")[0], causes):
            if link.filename == archive:
                return link
        raise DownloadError("; ".join([f"none of pip's indexes gave {archive}", *causes]))

    def links(self, project: str, causes: list[str]) -> Iterator[Link]:
        """Yield a project's files. An index that does not answer adds a line to `causes`."""
        page = project.lower().replace("_", "-") + "/"
        for place in (*self._folders, *(posixpath.join(url, page) for url in self._indexes)):
            link = Link(place) if "://" in place else Link.from_path(place)
            try:
                if link.is_file:
                    if link.file_path.exists():
                        expand = place in self._folders
                        yield from collect_links_from_location(self.session, link, expand)
                    continue
                found = fetch_page(self.session, link)
                is_json = "json" in found.content_type
                yield from parse_json_response(found) if is_json else parse_html_page(found)
            except (LinkCollectError, httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
                causes.append(f"{link.redacted}: {error}")


class RemoteFile(io.RawIOBase):
    """An archive on a server, whose bytes are copied to `spool` when they are first needed.

    Start with `copy_whole` or `copy_tail`. A server that ignores ranges sends the whole either
    way. `progress` gets byte counts.
    """

    def __init__(
        self, sources: Sources, link: Link, spool: IO[bytes], progress: Callable[[int], Any]
    ) -> None:
        self._session = sources.session
        self._link = link
        self._spool = spool
        self._progress = progress
        self._held: list[range] = []
        self._position = 0
        self._size = 0

    def copy_whole(self) -> None:
        self._request("")

    def copy_tail(self) -> None:
        # Some servers refuse a range that counts from the end, so ask for the size first.
        self._request("0-0")
        self.copy(max(self._size - _TAIL, 0), self._size)

    def copy(self, start: int, stop: int) -> None:
        """Make sure that the bytes from `start` to before `stop` are here, with one request."""
        for held in sorted(self._held, key=lambda held: held.start):
            start = held.stop if start in held else start
        if start < stop:
            self._request(f"{start}-{stop - 1}")

    def _request(self, span: str) -> None:
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={span}"} if span else {})
        try:
            with self._session.stream("GET", self._link.url, headers=headers) as response:
                if not response.is_success:
                    status = f"{response.status_code} {response.reason_phrase}"
                    raise DownloadError(f"{self._link.redacted}: the server said {status}")
                # Such as "bytes 10-19/500". Without it, the answer is the whole file.
                sent, _, size = response.headers.get("Content-Range", "bytes 0").partition("/")
                start = self._spool.seek(int(sent.removeprefix("bytes ").partition("-")[0]))
                for chunk in response.iter_bytes():
                    self._progress(self._spool.write(chunk))
                self._spool.flush()
                self._held.append(range(start, self._spool.tell()))
                self._size = int(size or self._spool.tell())
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            raise DownloadError(f"{self._link.redacted}: {error}") from None

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        stop = self._size if size < 0 else min(self._position + size, self._size)
        self.copy(self._position, stop)
        self._spool.seek(self._position)
        data = self._spool.read(max(stop - self._position, 0))
        self._position += len(data)
        return data

    def seekable(self) -> bool:
        return True
