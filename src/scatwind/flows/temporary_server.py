"""A Prefect server for one run, as a program: it prints its address, and ends when its input closes.

So it cannot outlive the run, even one that is killed. The folder that it is given goes with it. Its status
is 0 only if it ends in that way. If it fails, the last line of its standard error says why.
"""

import asyncio
import gc
import os
import shutil
import socket
import sys
import threading

LOOPBACK = "127.0.0.1"
#: Held by the ending that comes first. An error from the removal of its own folder is no failure.
_ENDING = threading.Lock()


async def _create_tables() -> None:
    """An empty database needs today's tables, and not the hundred migrations that led to them."""
    from prefect.server.database import provide_database_interface
    from sqlalchemy.schema import CreateIndex, CreateTable

    database = provide_database_interface()
    async with (await database.engine()).begin() as connection:
        for table in database.Base.metadata.tables.values():
            await connection.execute(CreateTable(table))
            for index in table.indexes:
                if index.unique:
                    await connection.execute(CreateIndex(index, if_not_exists=True))


async def _serve() -> None:
    """Only the API runs: nothing is scheduled here, and nobody looks at a UI."""
    import uvicorn
    from prefect.server.api.server import create_api_app

    listener = socket.create_server((LOOPBACK, 0))
    await _create_tables()
    server = uvicorn.Server(uvicorn.Config(create_api_app(), log_level="error", lifespan="off"))
    gc.freeze()
    gc.enable()
    print(f"http://{LOOPBACK}:{listener.getsockname()[1]}", flush=True)
    await server.serve([listener])


def _serve_or_fail() -> None:
    try:
        asyncio.run(_serve())
    except BaseException as error:  # uvicorn gives up with SystemExit
        with _ENDING:
            print(f"{type(error).__name__}: {error}".splitlines()[0], file=sys.stderr, flush=True)
            os._exit(1)  # a thread of the database would hold up an orderly exit


def main() -> None:
    [folder] = sys.argv[1:]
    gc.disable()  # collecting during the imports would take a third of the start
    # On the main thread uvicorn would catch signals, and linger with its socket closed.
    threading.Thread(target=_serve_or_fail, daemon=True).start()
    os.read(sys.stdin.fileno(), 1)
    with _ENDING:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


if __name__ == "__main__":
    main()
