"""JupyterLab's server, changed so that it shows the lessons' folder and exits when stopped."""

import asyncio

from jupyter_server import serverapp

GRACE = 2  # How many seconds an unfinished request, such as a save, is given.


class ServerApp(serverapp.ServerApp):
    """On shutdown, lets open requests finish, and cancels those that do not.

    Jupyter stops its event loop while requests are still open. A request that reads or writes a
    file has a Python thread, which ends only when the request does. Without this class, the process
    would then never exit.
    """

    def init_configurables(self) -> None:
        # Override any folder that the learner's Jupyter settings give the file browser.
        self.config.FileContentsManager.root_dir = self.root_dir
        super().init_configurables()

    def start_ioloop(self) -> None:
        super().start_ioloop()
        self.io_loop.run_sync(self.end_requests)

    async def end_requests(self) -> None:
        # Otherwise an open tab would keep sending requests.
        await self.http_server.close_all_connections()
        if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(tasks, timeout=GRACE)
            for task in tasks:  # Some tasks, such as a tab's websocket, never end by themselves.
                task.cancel()
            await asyncio.wait(tasks, timeout=GRACE)
