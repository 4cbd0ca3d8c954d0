"""Fetch a conda-forge package into the user's cache, once."""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

_ANSWER_WITHIN = 90  # seconds
_DOWNLOAD_WITHIN = 3_600


def cache_folder() -> Path:
    """Where downloads are kept: BIASAUDIT_CACHE, else the system's place for caches."""
    return Path(os.environ.get("BIASAUDIT_CACHE") or platformdirs.user_cache_dir("biasaudit"))


def conda_package(name: str, version: str, sha256: str) -> Path:
    """Return the folder of an unpacked package. Raise OSError if it cannot be fetched.

    The package is unpacked beside its place and renamed into it, so the folder is whole if it
    exists at all.
    """
    folder = cache_folder() / f"{name}-{version}"
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    print(f"Fetching {name} {version} from conda-forge into {folder.parent}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix=".fetching-", dir=folder.parent) as scratch:
        unpacked = Path(scratch) / "package"
        _fetch(name, version, sha256, unpacked)
        try:
            unpacked.rename(folder)
        except OSError:
            if not folder.exists():  # else another process finished first
                raise
    return folder


def _fetch(name: str, version: str, sha256: str, target: Path) -> None:
    # In a process of its own: rattler needs an event loop, which a notebook has already taken,
    # and its threads can abort the interpreter as it shuts down.
    command = [sys.executable, "-m", __name__, name, version, sha256, str(target)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise OSError(result.stderr.strip() or "the download was interrupted")


async def _download(name: str, version: str, sha256: str, target: str) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    gateway = Gateway(cache_dir=Path(target).with_name("index"))
    query = gateway.query(["conda-forge"], ["noarch"], [f"{name} =={version}"], recursive=False)
    try:
        found = await asyncio.wait_for(query, _ANSWER_WITHIN)
    except TimeoutError:
        raise OSError(f"no answer came in {_ANSWER_WITHIN} s; check your proxy settings") from None
    expected = bytes.fromhex(sha256)
    urls = [record.url for records in found for record in records if record.sha256 == expected]
    if not urls:
        raise OSError(f"conda-forge lists no {name} {version} with the expected checksum")
    received, _ = await download_and_extract(
        Client(timeout=_DOWNLOAD_WITHIN), urls[0], Path(target), expected
    )
    if received != expected:
        raise OSError("the download does not have the expected checksum")


if __name__ == "__main__":
    try:
        asyncio.run(_download(*sys.argv[1:]))
    except Exception as error:
        print(str(error).strip().partition("\n")[0], file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)
