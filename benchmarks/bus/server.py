"""Serve a folder of bare repositories on loopback, over git's own protocol, with added delay.

Usage: server.py FOLDER SECONDS_PER_CONNECTION SECONDS_PER_ROUND_TRIP. It prints its port, and
notes each connection in FOLDER/connections.
"""

import asyncio
import socket
import sys
from contextlib import suppress
from pathlib import Path

FOLDER, CONNECTING, ROUND_TRIP = Path(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])


async def relay(reader, writer, on_chunk=lambda chunk: None):
    loop, in_flight = asyncio.get_running_loop(), asyncio.Queue()

    async def deliver():
        while True:
            due, chunk = await in_flight.get()
            await asyncio.sleep(due - loop.time())
            if not chunk:
                return writer.close()
            writer.write(chunk)
            await writer.drain()

    delivering, chunk = asyncio.create_task(deliver()), True
    with suppress(OSError):
        while chunk:
            on_chunk(chunk := await reader.read(2**16))
            in_flight.put_nowait((loop.time() + ROUND_TRIP / 2, chunk))
        await delivering
    delivering.cancel()
    writer.close()


async def serve(reader, writer):
    def heard(chunk):
        # Git leaves Nagle's algorithm on, so a delayed ACK would add 40 ms of its own.
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        if chunk[4:].startswith(b"git-") or chunk.startswith(b"git-"):
            with (FOLDER / "connections").open("a") as log:
                print("push" if b"receive-pack" in chunk[:24] else "fetch", file=log)

    await asyncio.sleep(CONNECTING)
    daemon = await asyncio.create_subprocess_exec(
        *("git", "daemon", "--inetd", "--export-all", "--enable=receive-pack"),
        *("--log-destination=none", f"--base-path={FOLDER}"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    await asyncio.gather(relay(reader, daemon.stdin, heard), relay(daemon.stdout, writer))
    await daemon.wait()


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
