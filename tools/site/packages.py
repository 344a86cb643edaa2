"""The Python packages of the site: which they are, and the archives that Pyodide loads them from.

Most are copied from this environment, so the site has the same pinned versions as the course.
"""

import hashlib
import io
import json
import sys
import zipfile
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from jupyterlite_pyodide_kernel.constants import PYODIDE_PYTHON_VERSION
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import modelsaw
from helpers.places import LESSONS, PACKAGE
from tools.site.downloads import LOCK

HERE = Path(__file__).parent

FOR_THE_KERNEL = ["ipython", "comm", "micropip"]
FOR_THE_COURSE = ["langchain", "deepagents", "ipywidgets", "beautifulsoup4", "python-dotenv"]
FOR_THE_COURSE += ["msgpack", "numpy"]
LEFT_OUT = {
    *["meteorjson", "ormsgpack"],  # They have substitutes.
    *["langchain-anthropic", "langchain-google-genai", "zstandard"],  # They talk to servers.
    *["jupyterlab-widgets", "widgetsnbextension"],  # They hold JavaScript, for a local Jupyter.
}
# A package that is fetched only when a cell imports one of these.
ON_DEMAND = {"numpy": ["numpy", "langchain_core.embeddings", "langchain_core.vectorstores"]}
# What needs a terminal, a server or a process, and so cannot run in a browser.
LOCAL_HELPERS = {"commands", "servers"}
# A package that has compiled parts and no wheel for a browser works without them.
NOT_FOR_A_BROWSER = {".so", ".pyd", ".dylib", ".dll", ".pyc", ".c", ".h", ".pyx"}

BROWSER = {
    "sys_platform": "emscripten",
    "platform_system": "Emscripten",
    "platform_machine": "wasm32",
    "os_name": "posix",
    "python_version": PYODIDE_PYTHON_VERSION,
    "python_full_version": f"{PYODIDE_PYTHON_VERSION}.0",
    "extra": "",
}

Files = dict[str, bytes]


@dataclass
class Package:
    version: str
    files: Files  # By their paths in site-packages.


def read_zip(path: Path) -> Files:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}


def as_zip(files: Files) -> bytes:
    """The same files always give the same bytes, so a browser can keep what has not changed."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def from_wheel(path: Path) -> Package:
    return Package(path.name.split("-")[1], read_zip(path))


def from_this_environment(name: str) -> Package:
    installed = distribution(name)
    files = {
        file.as_posix(): file.read_binary()
        for file in installed.files or []
        if file.parts[0] != ".." and file.suffix not in NOT_FOR_A_BROWSER
    }
    return Package(installed.version, files)


def with_dependencies(names: list[str], wheels: dict[str, Path]) -> dict[str, Package]:
    found: dict[str, Package] = {}
    waiting = list(names)
    while waiting:
        name = canonicalize_name(waiting.pop())
        if name in found or name in LEFT_OUT:
            continue
        if name in wheels:  # What these need, the others need too.
            found[name] = from_wheel(wheels[name])
            continue
        found[name] = from_this_environment(name)
        for needed in map(Requirement, distribution(name).requires or []):
            if not needed.marker or needed.marker.evaluate(BROWSER):
                waiting.append(needed.name)
    return found


def kernel(wheels: dict[str, Path]) -> dict[str, Package]:
    """What JupyterLite needs to run a cell."""
    found = with_dependencies(FOR_THE_KERNEL, wheels)
    extension = Path(sys.prefix, "share/jupyter/labextensions/@jupyterlite")
    for name in "ipykernel", "piplite", "pyodide-kernel":
        [wheel] = extension.rglob(f"{name.replace('-', '_')}-*.whl")
        found[name] = from_wheel(wheel)
    return found


def course(wheels: dict[str, Path]) -> dict[str, Package]:
    """What the lessons need: the kernel, the libraries, `helpers` and the substitutes."""
    files = {"course_start.py": (HERE / "start.py").read_bytes()}
    for path in (HERE / "substitutes").glob("[a-z]*.py"):
        files[path.name] = path.read_bytes()
    for path in [*LESSONS.glob("*.py"), *LESSONS.glob("starters.txt")]:  # An instructor's checks.
        files[path.name] = path.read_bytes()
    for package in PACKAGE, Path(modelsaw.__file__).parent:
        for path in package.rglob("*"):
            relative = path.relative_to(package)
            if (
                path.suffix in (".py", ".mo", ".txt", ".json")
                and relative.parts[0] not in LOCAL_HELPERS
            ):
                files[f"{package.name}/{relative.as_posix()}"] = path.read_bytes()
    found = kernel(wheels) | with_dependencies(FOR_THE_COURSE, wheels)
    # Jedi's 5,600 files would slow every start, and IPython completes names without it. The kernel
    # insists on a package of that name, so it gets an empty one.
    found["jedi"] = Package("0", {})
    for name in "parso", "prompt-toolkit", "wcwidth":  # For Jedi, and for IPython in a terminal.
        del found[name]
    return found | {"course": Package("0", files)}


def write(packages: dict[str, Package], pyodide: Path) -> None:
    """Write an archive for each package, and Pyodide's list of them, in place of its own list."""
    entries = {}
    for name, package in sorted(packages.items()):
        data = as_zip(package.files)
        digest = hashlib.sha256(data).hexdigest()
        entries[name] = {
            "name": name,
            "version": package.version,
            "file_name": f"{name}-{digest[:12]}.zip",
            "sha256": digest,
            "package_type": "package",
            "install_dir": "site",
            "imports": ON_DEMAND.get(name, []),
            "depends": [],
        }
        (pyodide / f"{name}-{digest[:12]}.zip").write_bytes(data)
    info = json.loads((pyodide / LOCK).read_bytes())["info"]
    (pyodide / LOCK).write_text(json.dumps({"info": info, "packages": entries}), "utf-8")
