"""A receiver of plain webhooks on loopback."""

from tests.support.slack_server import Slack

KEY = {"Authorization": "Key k"}


class Pager(Slack):
    """Knows every path under /services/, for a sender that has the key."""

    def answer(self, path, headers, message):
        if self.down:
            return 503, "", {}
        if not path.startswith("/services/"):
            return 404, "", {}
        if headers["Authorization"] != KEY["Authorization"]:
            return 401, "", {}
        self.messages.append(message | {"path": path})
        return 202, "", {}
