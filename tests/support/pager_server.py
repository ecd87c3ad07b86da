"""Pagers on loopback: a receiver of plain webhooks, and PagerDuty's Events API v2."""

import json

from tests.support.slack_server import Slack

KEY = {"Authorization": "Key k"}
ROUTING_KEY = "0123456789abcdef0123456789abcdef"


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


class PagerDuty(Slack):
    """`pages` holds each trigger that woke someone, and `firing` the latest of each open alert."""

    def __init__(self):
        super().__init__()
        self.settings = {"url": f"{self.url}/v2/enqueue", "routing_key": ROUTING_KEY}
        self.pages, self.firing = [], {}

    def answer(self, path, headers, event):
        if self.refusals:
            return self.refusals.popleft()
        if path != "/v2/enqueue":
            return 404, "", {}
        if len(event.get("routing_key", "")) != len(ROUTING_KEY):
            return _invalid("Length of 'routing_key' is incorrect (should be 32 characters)")
        if event["routing_key"] != ROUTING_KEY:
            return 400, "Invalid routing key", {}
        if fault := _fault(event):
            return _invalid(fault)
        self.messages.append(event)
        key = event["dedup_key"]
        if event["event_action"] == "trigger":
            self.pages += [] if key in self.firing else [event]
            self.firing[key] = event
        elif event["event_action"] == "resolve":
            self.firing.pop(key, None)
        return 202, {"status": "success", "message": "Event processed", "dedup_key": key}, {}


def _invalid(fault):
    body = {"status": "invalid event", "message": "Event object is invalid", "errors": [fault]}
    return 400, body, {}


def _fault(event):
    about = event.get("payload", {})
    rules = {
        "event_action": event.get("event_action") in ("trigger", "acknowledge", "resolve"),
        "dedup_key": 0 < len(event.get("dedup_key", "")) <= 255,
        "size": len(json.dumps(event)) <= 512 * 1024,
    }
    if event.get("event_action") == "trigger":
        rules |= {
            "summary": 0 < len(about.get("summary", "")) <= 1024,
            "source": about.get("source"),
            "severity": about.get("severity") in ("critical", "error", "warning", "info"),
            "links": all(link.get("href") for link in event.get("links", [])),
        }
    return next((f"'{name}' is invalid" for name, holds in rules.items() if not holds), None)
