"""JupyterLab's server, made to end when it is told to stop."""

import asyncio

from jupyter_server import serverapp

GRACE = 2  # Seconds for a request that is under way, such as a save.


class ServerApp(serverapp.ServerApp):
    """Jupyter stops its event loop with requests still open. The thread that reads or writes a
    file for one of them lives until that request is over, so Python would wait for it for ever.
    """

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
