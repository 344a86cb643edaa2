"""Runs inside Pyodide: import what a lesson imports, and save the bytecode of every module."""

import py_compile
import sys
import zipfile
from importlib import import_module
from pathlib import Path

IMPORTS = ["piplite", "course_start", "deepagents", "helpers.forms.form"]
IMPORTS += ["helpers.exercises.checker"]
PACKAGES, OUTPUT = "/build/site-packages", Path("/build/bytecode")


def save(source: bytes, path_in_browser: str, target: Path) -> None:
    copy = Path("/tmp/source.py")
    copy.write_bytes(source)
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH  # Unpacking changes a file's date.
    py_compile.compile(str(copy), str(target), path_in_browser, True, invalidation_mode=unchecked)


def main() -> None:
    standard = zipfile.ZipFile(next(path for path in sys.path if path.endswith(".zip")))
    installed = next(path for path in sys.path if path.endswith("site-packages"))
    sys.path.append(PACKAGES)
    for name in IMPORTS:
        import_module(name)
    files = {str(getattr(module, "__file__", "")) for module in list(sys.modules.values())}
    for file in files:
        if not file.endswith(".py"):
            continue
        if file.startswith(PACKAGES):
            relative = Path(file).relative_to(PACKAGES)
            target = OUTPUT / "packages" / f"{relative}c"
            save(Path(file).read_bytes(), f"{installed}/{relative}", target)
        elif file.startswith(f"{standard.filename}/"):
            name = file.removeprefix(f"{standard.filename}/")
            save(standard.read(name), file, OUTPUT / "standard" / f"{name}c")


if __name__ == "__main__":
    main()
