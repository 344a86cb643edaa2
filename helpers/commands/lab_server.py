"""JupyterLab's server, made to show the lessons' folder and to end when it is told to stop."""

import asyncio

from jupyter_server import serverapp

GRACE = 2  # Seconds for a request that is under way, such as a save.


class ServerApp(serverapp.ServerApp):
    """Jupyter stops its event loop while requests are still open. A request that reads or writes
    a file has a Python thread, which ends only when the request does. So the process would never
    exit. This class lets the open requests finish, and cancels those that do not.
    """

    def init_configurables(self) -> None:
        # The learner's own Jupyter settings may give the file browser a folder of its own.
        self.config.FileContentsManager.root_dir = self.root_dir
        super().init_configurables()

    def start_ioloop(self) -> None:
        super().start_ioloop()
        self.io_loop.run_sync(self.end_requests)

    async def end_requests(self) -> None:
        await self.http_server.close_all_connections()  # An open tab would go on sending more.
        if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(tasks, timeout=GRACE)
            for task in tasks:  # What is left, such as a tab's websocket, would never end.
                task.cancel()
            await asyncio.wait(tasks, timeout=GRACE)
