"""tls_proxy.py HOST PORT FOLDER SOCKET: a Unix socket behind mutual TLS, with the folder's certificates."""

import asyncio
import contextlib
import ssl
import sys

host, port, folder, socket = sys.argv[1:]


async def copy(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()


async def relay(reader, writer):
    inner_reader, inner_writer = await asyncio.open_unix_connection(socket)
    await asyncio.gather(copy(reader, inner_writer), copy(inner_reader, writer))


async def main():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=f"{folder}/ca.pem")
    context.load_cert_chain(f"{folder}/cert.pem", f"{folder}/key.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    await (await asyncio.start_server(relay, host, int(port), ssl=context)).serve_forever()


asyncio.run(main())
