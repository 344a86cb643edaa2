"""Makes a saved lesson reopen with the picture of its form, and not with a dead widget."""

from typing import Any

from jupyter_server.services.contents.largefilemanager import AsyncLargeFileManager

LIVE = "application/vnd.jupyter.widget-view+json"


def without_live_forms(model: dict[str, Any]) -> dict[str, Any]:
    """A widget dies with its kernel, yet JupyterLab prefers it to the HTML stored beside it."""
    content = model.get("content") if model.get("type") == "notebook" else None
    for cell in content.get("cells", []) if isinstance(content, dict) else ():
        for output in cell.get("outputs", []):
            if "course-form" in str(output.get("data", {}).get("text/html")):
                output["data"].pop(LIVE, None)
    return model


class StoredForms(AsyncLargeFileManager):
    async def get(self, *args: Any, **kwargs: Any) -> Any:
        """For a lesson that was saved elsewhere, or by an earlier release."""
        return without_live_forms(await super().get(*args, **kwargs))

    async def save(self, model: Any, path: str = "") -> Any:
        return await super().save(without_live_forms(model), path)
