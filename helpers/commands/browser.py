"""Finding a Chromium, Chrome or Edge that is already installed."""

import os
import shutil
from pathlib import Path

ON_PATH = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
    "microsoft-edge-stable",
    "msedge",
)
MACOS = ("Chromium", "Google Chrome", "Microsoft Edge")
WINDOWS = (
    "Chromium/Application/chrome.exe",
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)


def find_browser() -> str | None:
    return next(iter(find_browsers()), None)


def find_browsers() -> list[str]:
    places = [
        f"{folder}/{app}.app/Contents/MacOS/{app}"
        for folder in ("/Applications", Path.home() / "Applications")
        for app in MACOS
    ]
    places += [
        str(Path(os.environ[folder], program))
        for folder in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
        if folder in os.environ
        for program in WINDOWS
    ]
    return list(filter(None, map(shutil.which, (*ON_PATH, *places))))
