"""`site`: build the course as a static site: a book, whose lessons also run in the browser."""

import argparse
import shutil
import socket
import tempfile
from pathlib import Path

from helpers.places import CommandError
from tools.site import book, bytecode, downloads, lessons, lite, packages, page
from tools.site.serve import Server

MARK = "course-data.js"  # Only a site of ours has this file, and only such a folder is replaced.


def run(arguments: list[str], home: Path) -> int:
    parser = argparse.ArgumentParser(prog="site", description="Build the course as a static site.")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to put it (default: site)")
    parser.add_argument(
        "--pyodide", type=Path, metavar="FILE", help="Pyodide's npm package, if you have no npm"
    )
    parser.add_argument(
        "--serve", action="store_true", help="serve it to a room; build it only if it is not there"
    )
    parser.add_argument("--port", type=int, default=8000, help="for --serve (default: 8000)")
    parser.add_argument("--host", default="", help="for --serve (default: every network)")
    options = parser.parse_args(arguments)
    out = (options.out or home / "site").resolve()
    if not (options.serve and (out / MARK).exists()):
        try:
            build(out, options.pyodide)
        except OSError as error:
            raise CommandError(f"Could not build the site in {out}: {error}") from None
    if options.serve:
        serve(out, options.host, options.port)
    else:
        print(f"The site is in {out}. To serve it to a room, run this again with --serve.")
    return 0


def serve(out: Path, host: str, port: int) -> None:
    try:
        server = Server(out, host, port)
    except (OSError, OverflowError) as error:
        raise CommandError(
            f"Could not serve the site on port {port}: {error}. Choose another --port or --host."
        ) from None
    print(f"Serving {out}. To rebuild it, run `site` without --serve. To stop, press Ctrl+C.")
    print(f"Give the learners http://{host or socket.gethostname()}:{server.server_port}/")
    with server:
        server.serve_forever()


def build(out: Path, pyodide_package: Path | None = None) -> None:
    """An earlier site in `out` stays as it is until the new one is complete."""
    if out.exists() and not (out / MARK).exists() and (out.is_file() or any(out.iterdir())):
        raise CommandError(
            f"{out} holds something else than an earlier site, so it is left as it is. Choose a "
            "new or empty folder with --out."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".site-", dir=out.parent) as temporary:
        work = Path(temporary)
        _build_in(work, pyodide_package)
        if out.exists():
            out.rename(work / "earlier")
        (work / "site").rename(out)


def _build_in(work: Path, pyodide_package: Path | None) -> None:
    site, pyodide = work / "site", work / "pyodide"
    print("1/5 Getting Pyodide ...")
    downloads.unpack_pyodide(pyodide_package or downloads.pyodide_package(), pyodide)
    print("2/5 Gathering the packages ...")
    chosen = packages.course(downloads.wheels(pyodide))
    if node := shutil.which("node"):
        print("3/5 Compiling them, so that the site starts sooner ...")
        bytecode.add(chosen, pyodide, node)
    else:
        print("3/5 There is no Node.js to compile them with, so the site will start more slowly.")
    print("4/5 Packing them ...")
    packages.write(chosen, pyodide)
    print("5/5 Building JupyterLite and the book ...")
    lessons.write(work / "lessons")
    lite.build(work / "lessons", site)
    shutil.copy(packages.HERE / "assets" / "loader.mjs", pyodide)
    lite.configure(site, pyodide, sorted(chosen.keys() - packages.ON_DEMAND.keys()), "loader.mjs")
    page.add_to(site)
    book.build(site, work / "book")
