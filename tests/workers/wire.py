"""A line to the database that can go silent, as a cable does: nothing is refused or closed."""

import socket
import threading
from contextlib import suppress


class Wire:
    def __init__(self, url):
        self._path = f"{url.partition('host=')[2]}/.s.PGSQL.5432"
        self._listener = socket.create_server(("127.0.0.1", 0))
        port = self._listener.getsockname()[1]
        self.url = url.partition("?")[0].replace("@/", f"@127.0.0.1:{port}/")
        self._whole = threading.Event()
        self._whole.set()
        # Sent to the server, this is the last that gets through, and no answer comes back.
        self.lose_answer_to = None
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._whole.clear()

    def mend(self):
        self._whole.set()

    def close(self):
        self.mend()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._connect, args=(near,), daemon=True).start()

    def _connect(self, near):
        self._whole.wait()
        with suppress(OSError), near, socket.socket(socket.AF_UNIX) as far:
            far.connect(self._path)
            lost = threading.Event()
            back = threading.Thread(target=self._carry, args=(far, near, lost), daemon=True)
            back.start()
            self._carry(near, far, lost, asks=True)
            back.join()

    def _carry(self, source, sink, lost, *, asks=False):
        with suppress(OSError):
            while (data := source.recv(65536)) and not lost.is_set():
                self._whole.wait()
                if asks and self.lose_answer_to and self.lose_answer_to(data):
                    self.lose_answer_to = None
                    lost.set()
                sink.sendall(data)
        self._whole.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
