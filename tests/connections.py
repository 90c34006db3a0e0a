"""HTTPS connections that a test uses again. A handshake costs both sides more than most requests do."""

import contextlib
import http.client
import select
import time

# Half as long as the server keeps a silent connection, so that it closes none under a request.
LONGEST_REST = 1


class Connections:
    def __init__(self, *, reused):
        self.reused = reused
        # By address and TLS context: a connection that is not in use, and since when.
        self.resting = {}

    def _take(self, address, trust):
        connection, since = self.resting.pop((address, trust), (None, 0))
        if not connection:
            return http.client.HTTPSConnection(address, context=trust, timeout=120)
        ended = not connection.sock or select.select([connection.sock], [], [], 0)[0]
        if ended or time.monotonic() > since + LONGEST_REST:
            # It connects anew by itself.
            connection.close()
        return connection

    def request(self, address, trust, *request):
        """The response, with its body as `text`."""
        connection = self._take(address, trust)
        with contextlib.ExitStack() as stack:
            stack.callback(connection.close)
            connection.request(*request)
            response = connection.getresponse()
            response.text = response.read().decode()
            if (
                self.reused
                and self.resting.setdefault((address, trust), (connection, time.monotonic()))[0] is connection
            ):
                stack.pop_all()
        return response

    def close(self):
        while self.resting:
            self.resting.popitem()[1][0].close()
