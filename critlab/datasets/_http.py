"""Downloading with patience: a class behind one address is soon told to slow down."""

from typing import Any, BinaryIO

import requests
from requests.adapters import HTTPAdapter, Retry
from tqdm import tqdm

BUSY, GONE = (429, 500, 502, 503, 504), (404, 410)
LONGEST_WAIT = 120  # seconds


class _Retry(Retry):
    def get_retry_after(self, response: Any) -> float | None:
        """A long wait would look like a hang, so the user is told of it instead."""
        wait = super().get_retry_after(response)
        if wait and wait > LONGEST_WAIT:
            raise ValueError(f"the server is busy, so try again in {wait / 60:.0f} minutes")
        return wait


# A server that cannot be reached is tried only twice, so that being offline is found out at once.
RETRIES = _Retry(
    5, connect=1, status_forcelist=BUSY, backoff_factor=2, backoff_jitter=2, raise_on_status=False
)


def save(url: str, file: BinaryIO) -> None:
    """Add what is at `url` to the end of `file`."""
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRIES))
        response = session.get(url, stream=True, timeout=30)
        response.raise_for_status()
        size = int(response.headers.get("Content-Length", 0))
        with tqdm.wrapattr(file, "write", size, desc="Downloading", disable=None) as shown:
            for chunk in response.iter_content(2**16):
                shown.write(chunk)


def status_of(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def why_failed(error: Exception) -> str:
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "the server cannot be reached"
    if status_of(error) in BUSY:
        return "the server is busy, so try again later"
    if "does not match the known hash" in str(error):
        return "its checksum is wrong"
    return "its host has removed it" if status_of(error) in GONE else str(error)
