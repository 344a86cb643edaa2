"""Compiling ahead of time what every start imports, which halves the wait in the browser.

Only Pyodide's own Python can write its bytecode, so this runs Pyodide under Node.js.
"""

import shutil
import tempfile
from pathlib import Path, PurePosixPath

from jupyterlite_pyodide_kernel.constants import PYODIDE_PYTHON_VERSION

from tools.site.downloads import run
from tools.site.packages import HERE, ON_DEMAND, Files, Package, as_zip, read_zip

CACHE_TAG = f"cpython-{PYODIDE_PYTHON_VERSION.replace('.', '')}"
# To keep the download small, bytecode takes the place of the source in the standard library and in
# these packages. The rest keep theirs: a learner reads it in a traceback, and anyio reads its own.
WITHOUT_SOURCE = {"IPython", "bs4", "httpx", "httpx2", "langsmith", "pydantic", "requests"}
WITHOUT_SOURCE |= {"urllib3", "websockets"}


def add(packages: dict[str, Package], pyodide: Path, node: str) -> None:
    """Add the bytecode to the packages, and to the standard library in the folder `pyodide`."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        shutil.copytree(pyodide, folder / "pyodide")
        shutil.copy(HERE / "compile_imports.py", folder / "script.py")
        for name in packages.keys() - ON_DEMAND.keys():
            _write_tree(packages[name].files, folder / "site-packages")
        advice = "Pyodide needs Node.js 18 or later, and every package that the lessons import."
        run([node, str(HERE / "assets" / "bytecode.mjs"), str(folder)], advice)
        compiled = _read_tree(folder / "bytecode" / "packages")
        standard = _read_tree(folder / "bytecode" / "standard")
    owners = {file: package for package in packages.values() for file in package.files}
    for name, data in compiled.items():
        path, files = PurePosixPath(name), owners[name.removesuffix("c")].files
        if path.parts[0] in WITHOUT_SOURCE:
            _replace_source(files, name, data)
        else:
            files[str(path.parent / "__pycache__" / f"{path.stem}.{CACHE_TAG}.pyc")] = data
    library = read_zip(pyodide / "python_stdlib.zip")
    for name, data in standard.items():
        _replace_source(library, name, data)
    (pyodide / "python_stdlib.zip").write_bytes(as_zip(library))


def _replace_source(files: Files, name: str, bytecode: bytes) -> None:
    files[name] = bytecode
    del files[name.removesuffix("c")]


def _write_tree(files: Files, folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _read_tree(folder: Path) -> Files:
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.pyc")
    }
