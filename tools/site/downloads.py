"""What the site needs from the network: Pyodide, and the wheels that were built for it."""

import json
import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path

from jupyterlite_pyodide_kernel.constants import PYODIDE_PYTHON_VERSION, PYODIDE_VERSION

from helpers.places import CommandError

CACHE = Path(sys.prefix, "course-site-downloads")  # So that a second build needs no network.
RUNTIME = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip"]
LOCK = "pyodide-lock.json"

# Compiled packages. The site gets the version that is installed here.
COMPILED = ["pydantic-core", "uuid-utils", "xxhash"]
# Those that only a browser needs, and numpy, whose pinned version has no build for a browser.
OTHERS = {"httpx2-jsfetch": "1.0", "micropip": "0.11.1", "numpy": "2.6.0rc1"}

HOW_TO_NAME_IT = (
    f"Get pyodide-{PYODIDE_VERSION}.tgz, the npm package of Pyodide {PYODIDE_VERSION}, and name it "
    "with --pyodide FILE."
)


def run(command: list[str], advice: str, cwd: str | None = None) -> None:
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        said = "\n".join((done.stdout + done.stderr).strip().splitlines()[-12:])
        raise CommandError(f"{said}\n\nThat step failed, for the reason above. {advice}")


def pyodide_package() -> Path:
    package = CACHE / f"pyodide-{PYODIDE_VERSION}.tgz"
    if not package.exists():
        if not (npm := shutil.which("npm")):
            raise CommandError(f"Pyodide is fetched with npm, and there is none. {HOW_TO_NAME_IT}")
        CACHE.mkdir(exist_ok=True)
        command = [npm, "pack", f"pyodide@{PYODIDE_VERSION}", "--pack-destination", str(CACHE)]
        run(command, f"Check your network, or do without npm: {HOW_TO_NAME_IT}")
    return package


def unpack_pyodide(package: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    try:
        with tarfile.open(package) as archive:
            for name in ["package.json", LOCK, *RUNTIME]:
                file = archive.extractfile(f"package/{name}")
                (folder / name).write_bytes(file.read() if file else b"")
        found = json.loads((folder / "package.json").read_bytes())["version"]
    except (OSError, EOFError, tarfile.TarError, KeyError, ValueError) as error:
        raise CommandError(f"Could not read {package}: {error}\n{HOW_TO_NAME_IT}") from None
    if found != PYODIDE_VERSION:
        raise CommandError(f"{package} holds Pyodide {found}. {HOW_TO_NAME_IT}")


def wheels(pyodide: Path) -> dict[str, Path]:
    """Each downloaded wheel, by its package's name."""
    versions = {name: version(name) for name in COMPILED} | OTHERS

    def cached(name: str) -> Path | None:
        return next(CACHE.glob(f"{name.replace('-', '_')}-{versions[name]}-*.whl"), None)

    if missing := [f"{name}=={versions[name]}" for name in versions if not cached(name)]:
        abi = json.loads((pyodide / LOCK).read_bytes())["info"]["abi_version"]
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
        command += ["--python-version", PYODIDE_PYTHON_VERSION, "--dest", str(CACHE)]
        command += ["--platform", f"pyemscripten_{abi}_wasm32", *missing]
        run(command, "Check your network, and pip's mirror, proxy and certificate settings.")
    return {name: path for name in versions if (path := cached(name))}
