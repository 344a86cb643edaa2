#!/usr/bin/env python3
"""Install the course into .venv if need be, then run one of its commands.

    python3 course.py          open the lessons in JupyterLab
    python3 course.py --help   list the other commands

This file uses the standard library only, and syntax that an old Python 3 can still read.
"""

import ast
import contextlib
import gettext
import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator
from urllib.parse import urlsplit
from urllib.request import url2pathname

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
REQUIREMENTS = ROOT / "requirements.txt"
TOOLS = ROOT / "requirements-dev.txt"  # Only `test` and `bench` need these.
SITE_TOOLS = ROOT / "requirements-site.txt"  # Only `site` needs these. TOOLS has them too.
WHEELHOUSE = ROOT / "wheelhouse"
# Each of these files is filled in when its step has succeeded, so an interrupted step is repeated.
# The first also shows that course.py made this .venv. One without it is never removed.
CREATED = VENV / "course-created"
INSTALLED = VENV / "course-installed"
TOOLS_INSTALLED = VENV / "course-tools-installed"
SITE_TOOLS_INSTALLED = VENV / "course-site-tools-installed"

THIS_PYTHON = getattr(sys, "_base_executable", sys.executable)  # Outside any virtual environment.
PIP = [str(PYTHON), "-m", "pip"]
# Each of pip's settings, and the variable that gives it to uv.
TO_UV = {
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "proxy": "HTTPS_PROXY",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
}
LOCATIONS = ("extra-index-url", "find-links")  # Each value is a URL or a folder.
LISTS = LOCATIONS + ("trusted-host",)

# The course's two packages, each with its folder.
PACKAGES = {"helpers": ROOT / "helpers", "modelsaw": ROOT / "modelsaw" / "src" / "modelsaw"}
LOADER = """\
# Written by course.py, so that `import {0}` loads the course's own folder.
import importlib.util
import sys

spec = importlib.util.spec_from_file_location("{0}", {1!a})
sys.modules["{0}"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["{0}"])
"""


def _(text: str) -> str:
    asked = re.search(r"--lang[ =](\w+)", " ".join(sys.argv))
    code = asked.group(1) if asked else os.environ.get("COURSE_LANG", "en").strip().lower()[:2]
    folder = str(ROOT / "helpers" / "locale")
    return gettext.translation("course", folder, [code], fallback=True).gettext(text)


def marked(mark: Path, text: str) -> bool:
    return mark.is_file() and mark.read_bytes() == os.fsencode(text)


def running_in_venv() -> bool:
    return Path(sys.prefix).resolve() == VENV.resolve()


def pins(file: Path = REQUIREMENTS) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def is_someone_elses() -> bool:
    return not CREATED.exists() and (VENV.is_file() or any(VENV.glob("*")))


def site_packages() -> "Path | None":
    """The folder where .venv's Python looks for packages, or None if it has no such folder."""
    code = "import sysconfig; print(ascii(sysconfig.get_path('purelib')))"
    try:
        asked = subprocess.run([str(PYTHON), "-I", "-c", code], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    folder = Path(ast.literal_eval(asked.stdout.decode().splitlines()[-1]))
    return folder if folder.is_dir() else None


def made_by_this_python() -> bool:
    line = "executable = " + os.path.realpath(THIS_PYTHON)
    return line in (VENV / "pyvenv.cfg").read_text("utf-8", "replace").splitlines()


def is_usable() -> bool:
    """Whether .venv can be kept. If not, it is made again."""
    if is_someone_elses():
        return PYTHON.exists()
    if not marked(CREATED, str(ROOT)):  # An environment holds absolute paths, so it cannot move.
        return False
    if site_packages() is None:  # Its Python has been removed, or upgraded to another version.
        return False
    # After an install that failed, the learner may be trying another Python.
    return not marked(INSTALLED, "") or made_by_this_python()


def create_environment() -> None:
    print(_("Creating .venv, the course's own Python environment ..."), flush=True)
    if not running_in_venv():
        shutil.rmtree(str(VENV), ignore_errors=True)
    VENV.mkdir(exist_ok=True)
    CREATED.write_bytes(b"")
    made = subprocess.run(
        [THIS_PYTHON, "-m", "venv", str(VENV)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if made.returncode == 0:
        return
    said = made.stdout.decode(errors="replace").strip()
    if "ensurepip" in said or "No module named" in said:
        sys.exit(
            _(
                "This Python has no working venv module. On Debian or Ubuntu, run\n"
                "    sudo apt install python{0}.{1}-venv\n"
                "Elsewhere, install Python from python.org. Then run this command again."
            ).format(*sys.version_info[:2])
        )
    sys.exit(
        _(
            "Could not create {0}:\n{1}\n"
            "Check that you can write to this folder, then run this command again."
        ).format(VENV, said)
    )


def wait_for(title: str, command: "list[str]", env: "dict[str, str] | None" = None) -> str:
    """Run a step with a dot for each second. Return what it printed if it failed."""
    print(title, end=" ", flush=True)
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(
            command, cwd=str(ROOT), env=env, stdout=log, stderr=subprocess.STDOUT
        )
        try:
            while child.poll() is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(1)
                print(".", end="", flush=True)
        finally:  # After Ctrl+C, nothing may go on writing to .venv.
            child.kill()
            child.wait()
        print("", _("failed") if child.returncode else _("done"), flush=True)
        log.seek(0)
        return (log.read().decode(errors="replace").strip() or "?") if child.returncode else ""


def as_pip_would() -> "tuple[list[str], dict[str, str]]":
    """uv does not read pip's settings, so a mirror, a proxy or a certificate is passed on."""
    listed = subprocess.run(PIP + ["config", "list"], stdout=subprocess.PIPE).stdout
    found = re.findall(r"^([:\w]+)\.([\w-]+)=(.*?)\r?$", listed.decode(errors="replace"), re.M)
    order = ["global", "install", ":env:"]  # Each outranks the one before.
    pip = {n: ast.literal_eval(v) for want in order for part, n, v in found if part == want}
    options, env = ["--no-config", "--index-strategy", "unsafe-best-match"], {}
    for name, variable in TO_UV.items():
        values = pip.get(name, "").split() if name in LISTS else [pip.get(name, "")]
        # pip ignores a local folder that does not exist, but uv would stop with an error.
        values = [v for v in values if v and (is_remote(v) or name not in LOCATIONS or exists(v))]
        if values:
            env[variable] = ("," if name == "find-links" else " ").join(values)
    if "proxy" in pip:
        env.update(dict.fromkeys(["HTTP_PROXY", "http_proxy", "https_proxy"], pip["proxy"]))
    if pip.get("no-index", "no").lower() not in ("0", "no", "false", "off"):
        options.append("--no-index")
    inherited = {n: v for n, v in os.environ.items() if not n.startswith("UV_") or "CACHE" in n}
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    env = {**inherited, **({"SSL_CERT_FILE": bundle} if bundle else {}), **env}
    return options + ["--system-certs"], env


def is_remote(place: str) -> bool:
    return place.startswith(("http:", "https:"))


def exists(place: str) -> bool:
    return os.path.exists(url2pathname(urlsplit(place).path) if "file:" in place else place)


def install_packages(files: "list[Path]", again: bool) -> None:
    """Install with uv, which is several times quicker than pip. If uv fails, try pip."""
    wanted = [part for file in files for part in ("-r", file.name)]
    source = ["--no-index", "--find-links", WHEELHOUSE.name] if WHEELHOUSE.is_dir() else []
    if source:
        print(_("Using the wheelhouse folder, and no network."), flush=True)
    pip = PIP + ["install", "--disable-pip-version-check", "--quiet"] + source
    uv = re.findall(r"^uv==\S+", REQUIREMENTS.read_text(), re.M)
    if uv and not wait_for(_("Getting the installer"), pip + uv):
        options, env = as_pip_would()
        options = [each for each in options if each not in source] + source
        if again:  # An install that was stopped may have left half a package.
            options.append("--reinstall")
        if TOOLS in files:  # The tests start Python often.
            options.append("--compile-bytecode")
        command = [str(PYTHON), "-m", "uv", "pip", "install", "--python", str(PYTHON)]
        if not wait_for(_("Installing the packages"), command + options + wanted, env):
            return
    said = wait_for(_("Installing the packages with pip, which takes longer"), pip + wanted)
    if said:
        sys.exit(
            _(
                "\n{0}\n\nThe install did not finish, for the reason above. {1}\n"
                "Then run this command again. Your lessons are untouched."
            ).format("\n".join(said.splitlines()[-15:]), advice(said))
        )


def advice(said: str) -> str:
    if WHEELHOUSE.is_dir():
        return _(
            "The wheelhouse folder may be for another system or Python, or lack the tools for "
            "`test`. Replace it, or delete it to install from the network."
        )
    if re.search("Retrying|ConnectionError|ProxyError|SSLError|HTTP error", said):
        return _("Check your network, and pip's mirror, proxy and certificate settings.")
    if re.search("No matching distribution|build.* wheel|subprocess-exited", said):
        return _(
            "A package has no ready-made wheel for this system and Python, or your mirror lacks "
            "it. The README lists the Pythons and systems that the course supports."
        )
    return _("Fix the problem that it describes.")


def finish_install() -> None:
    packages = site_packages()
    if packages is None:
        raise FileNotFoundError(PYTHON)
    # pip makes them importable through a .pth file. Python skips such a file if it is marked
    # as hidden, which happens on a Mac in an iCloud folder. A module is found either way.
    for name, folder in PACKAGES.items():
        (packages / (name + ".py")).write_text(LOADER.format(name, str(folder / "__init__.py")))
    if not (packages / "langgraph_api").is_dir():
        print(
            _(
                "The Agent Server is not available for this system and Python, so lesson 11 can be "
                "read but not run. The other lessons do not need it."
            ),
            flush=True,
        )


@contextlib.contextmanager
def one_install_at_a_time() -> "Iterator[None]":
    """A second start waits here. Otherwise it would remove the .venv that the first is filling."""
    with open(__file__, "rb") as this_file:
        with contextlib.suppress(ImportError, OSError):  # Windows and some network drives lack it.
            import fcntl

            fcntl.flock(this_file, fcntl.LOCK_EX)
        yield


def prepare(command: str = "lab") -> None:
    marks = [(INSTALLED, REQUIREMENTS)]
    if command in ("test", "bench"):
        marks.append((TOOLS_INSTALLED, TOOLS))
    elif command == "site":
        marks.append((SITE_TOOLS_INSTALLED, SITE_TOOLS))
    if is_usable() and all(marked(mark, pins(file)) for mark, file in marks):
        return
    if is_someone_elses() and not running_in_venv():
        sys.exit(
            _(
                "{0} was not made by course.py, so it is left as it is.\n"
                "Move it away, and run this command again. Or, to install the course's packages "
                "into it, run\n    {1} course.py"
            ).format(VENV, PYTHON.relative_to(ROOT))
        )
    if not is_usable():
        create_environment()
        for mark in INSTALLED, TOOLS_INSTALLED, SITE_TOOLS_INSTALLED:
            mark.unlink(missing_ok=True)
        CREATED.write_bytes(os.fsencode(str(ROOT)))
    again = marked(INSTALLED, "")
    INSTALLED.write_bytes(b"")
    install_packages([file for _mark, file in marks], again)
    finish_install()
    for mark, file in marks:
        mark.write_bytes(os.fsencode(pins(file)))


def main() -> None:
    if hasattr(sys.stdout, "reconfigure"):  # A terminal's encoding may have no Chinese.
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.version_info < (3, 11):
        sys.exit(
            _(
                "The course needs Python 3.11 or later, and this is Python {0}.{1}.\n"
                "Install a newer one from python.org, then run this command with it."
            ).format(*sys.version_info[:2])
        )
    arguments = sys.argv[1:]
    wants_help = arguments[:1] == ["help"] or "-h" in arguments or "--help" in arguments
    try:
        if wants_help and not (is_usable() and marked(INSTALLED, pins())):
            sys.path.insert(0, str(PACKAGES["modelsaw"].parent))
            from helpers.commands import main as run

            # Only these two commands can show their own help with no package installed.
            has_own_help = arguments[0] in ("lab", "doctor")
            sys.exit(run(arguments if has_own_help else ["--help"] + arguments, ROOT))
        with one_install_at_a_time():
            prepare(arguments[0] if arguments and "--live" not in arguments else "lab")
    except KeyboardInterrupt:
        sys.exit(_("\nThe install was stopped. Run this command again to finish it."))
    except OSError as error:
        sys.exit(_("Could not set up the course: {0}\nFix that, then try again.").format(error))
    # -P: a folder named helpers in the working directory must not be imported by mistake.
    command = [str(PYTHON), "-P", "-m", "helpers.commands"] + arguments
    if os.name != "nt":
        os.execv(command[0], command)
    # Windows has no exec. Ctrl+C reaches the child as well, which decides what it means.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main()
