"""Makes a saved lesson reopen with a picture of its form, not "Error displaying widget".

`lab` turns this on. For a JupyterLab that you start yourself, pass
`--ServerApp.contents_manager_class=helpers.commands.stored_forms.StoredForms`.
"""

from typing import Any

from jupyter_server.services.contents.largefilemanager import AsyncLargeFileManager

LIVE = "application/vnd.jupyter.widget-view+json"


def without_live_forms(model: dict[str, Any]) -> dict[str, Any]:
    """Remove each form's widget from a notebook's outputs, and keep its HTML picture.

    A widget stops working when its kernel ends, but JupyterLab would still try to show it instead
    of the HTML.
    """
    content = model.get("content") if model.get("type") == "notebook" else None
    for cell in content.get("cells", []) if isinstance(content, dict) else ():
        for output in cell.get("outputs", []):
            if "course-form" in str(output.get("data", {}).get("text/html")):
                output["data"].pop(LIVE, None)
    return model


class StoredForms(AsyncLargeFileManager):
    async def get(self, *args: Any, **kwargs: Any) -> Any:
        """Clean a lesson on opening too, since it may have been saved without this class."""
        return without_live_forms(await super().get(*args, **kwargs))

    async def save(self, model: Any, path: str = "") -> Any:
        return await super().save(without_live_forms(model), path)
