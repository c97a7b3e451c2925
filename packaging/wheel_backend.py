"""Packs an installation of clrepro as a wheel, which holds its programs and no Python.

pip calls `build_wheel` and `build_sdist`. For a build that exists already:

    wheel_backend.py BUILD_FOLDER PLATFORM_TAG OUTPUT_FOLDER
"""

import base64
import csv
import hashlib
import io
import os
import platform
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def version_and_summary() -> tuple[str, str]:
    found = re.search(
        r'project\(clrepro VERSION (\S+) DESCRIPTION "(.*?)"', (ROOT / "CMakeLists.txt").read_text()
    )
    assert found
    return found[1], found[2]


def metadata() -> str:
    version, summary = version_and_summary()
    fields = f"Metadata-Version: 2.1\nName: clrepro\nVersion: {version}\nSummary: {summary}\n"
    return f"{fields}Description-Content-Type: text/markdown\n\n{(ROOT / 'README.md').read_text('utf-8')}"


def installed_files(build: Path) -> dict[str, tuple[bytes, int]]:
    """The contents and the mode of each, by its place in a wheel's data folder."""
    files = {}
    with tempfile.TemporaryDirectory() as prefix:
        subprocess.run(
            ["cmake", "--install", build, "--prefix", prefix, "--strip"],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        for path in sorted(Path(prefix).rglob("*")):
            name = path.relative_to(prefix).as_posix()
            # The program finds its parts in ../lib/clrepro, and pip puts `scripts` and `data` side by side.
            place = f"scripts/{path.name}" if name.startswith("bin/") else f"data/{name}"
            if path.is_file():
                files[place] = (path.read_bytes(), path.stat().st_mode)
    return files


def pack(build: Path, platform_tag: str, folder: Path) -> str:
    """Returns the wheel's name."""
    stem, tag = f"clrepro-{version_and_summary()[0]}", f"py3-none-{platform_tag}"
    plain = 0o100644
    files = {f"{stem}.data/{place}": file for place, file in installed_files(build).items()}
    files[f"{stem}.dist-info/METADATA"] = (metadata().encode(), plain)
    wheel = f"Wheel-Version: 1.0\nGenerator: clrepro\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files[f"{stem}.dist-info/WHEEL"] = (wheel.encode(), plain)

    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    for name, (contents, _) in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=").decode()
        rows.writerow([name, f"sha256={digest}", len(contents)])
    rows.writerow([f"{stem}.dist-info/RECORD", "", ""])
    files[f"{stem}.dist-info/RECORD"] = (record.getvalue().encode(), plain)

    output = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(output, "w") as archive:
        for name, (contents, mode) in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)
    return output.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip runs with no terminal, so it must not wait for sudo's password.
    subprocess.run([ROOT / "scripts/build"], check=True, env=os.environ | {"CLREPRO_INSTALL_PACKAGES": "no"})
    return pack(ROOT / "build", f"linux_{platform.machine()}", Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    stem = f"clrepro-{version_and_summary()[0]}"
    output = Path(sdist_directory).resolve() / f"{stem}.tar.gz"
    with tempfile.TemporaryDirectory() as scratch:
        (info := Path(scratch, "PKG-INFO")).write_text(metadata(), "utf-8")
        archive = ["git", "archive", f"--prefix={stem}/", f"--add-file={info}", f"--output={output}", "HEAD"]
        subprocess.run(archive, cwd=ROOT, check=True)
    return output.name


if __name__ == "__main__":
    print("wrote", Path(sys.argv[3]) / pack(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])))
