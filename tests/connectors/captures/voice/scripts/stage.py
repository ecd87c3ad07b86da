"""What both frameworks' calls share: the script, a caller with a stopwatch, and the exporters."""

import asyncio
import json
import sys
import time
from dataclasses import dataclass

from langfuse import Langfuse
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

CALL, COLLECTOR = sys.argv[1:]
IS_REALTIME = CALL == "realtime"
PROMPT = "You are the claims agent."
RATE = 24_000
WORD_SECONDS = 0.3
TRANSCRIPTION_SECONDS = 0.15
END_OF_TURN_SECONDS = 1.4 if CALL == "hesitant" else 0.5
COVER = "It covers fire and theft and storms and floods and falling trees and a good deal more."


@dataclass
class Reply:
    text: str = ""
    tool: str = ""
    args: str = "{}"
    thinks: float = 0.3

    @property
    def tokens(self):
        return len(self.text) // 4 + 1 + 12 * bool(self.tool)


REPLIES = {
    "My policy": Reply("Which policy do you mean?"),
    "My policy is A-1.": Reply(tool="lookup_policy", args='{"number": "A-1"}'),
    "active": Reply("It is active."),
    "What does it cover?": Reply(COVER),
    "And what about glass?": Reply("You are covered for glass."),
    "Thanks, bye.": Reply("Goodbye."),
    "Get me a person.": Reply("One moment.", "transfer_to_human"),
    "Please file my claim.": Reply("Which claim would that be?", thinks=5),
    "Hello, are you there?": Reply(tool="file_claim"),
    "C-77": Reply("Your claim is filed under the number that I will now read out to you slowly."),
    "Never mind.": Reply("Very well.", thinks=9),
}
"""By the last message that the model is shown."""


def reply_to(message):
    return next((reply for cue, reply in reversed(REPLIES.items()) if cue in message), Reply())


def synthesis_seconds(text):
    return 2.5 if "glass" in text else 0.2


def audio(text):
    return b"\x00\x10" * int(len(text.split()) * WORD_SECONDS * RATE)


class Caller:
    """Notes each wait from its own last sound to the agent's first, apart from any span."""

    def __init__(self):
        self.is_speaking, self.words, self.waits = False, "", []
        self._stopped_at = self._heard_at = None

    def hear(self):
        self._heard_at = time.time()
        if self._stopped_at:
            self.waits.append(round(self._heard_at - self._stopped_at, 3))
            self._stopped_at = None

    async def say(self, words):
        self.is_speaking, self.words, self._stopped_at = True, words, None
        await asyncio.sleep(max(len(words.split()) * WORD_SECONDS, 1))
        self.is_speaking, self._stopped_at = False, time.time()

    async def listen(self, cut_in_after=None):
        self._heard_at = None
        while self._heard_at is None:
            await asyncio.sleep(0.01)
        await asyncio.sleep(cut_in_after or 0)
        while not cut_in_after and time.time() - self._heard_at < 0.8:
            await asyncio.sleep(0.01)

    async def call(self, scripted):
        """`scripted` has the agent say a line with no model."""
        if not IS_REALTIME:
            await scripted("This call is recorded.")
            await self.listen()
        if CALL == "transfer":
            await self.say("Get me a person.")
            await asyncio.sleep(6)
        elif CALL == "hesitant":
            await self.say("My policy")
            await asyncio.sleep(1)
            await self.say("is A-1.")
            await self.listen()
        elif CALL == "impatient":
            await self.say("Please file my claim.")
            await asyncio.sleep(3.5)
            await self.say("Hello, are you there?")
            await self.listen()
            await self.listen(cut_in_after=1)
            await self.say("Never mind.")
            await asyncio.sleep(4)
        else:
            await self.say("My policy is A-1.")
            await self.listen()
            await self.say("What does it cover?")
            await self.listen(cut_in_after=1)
            await self.say("And what about glass?")
            await self.listen()
            await asyncio.sleep(5)
            if not IS_REALTIME:
                await scripted("Are you still there?")
                await self.listen()
            await self.say("Thanks, bye.")
            await self.listen()
        print(json.dumps(self.waits))


caller = Caller()


def tracer_provider(langsmith_processor):
    """Sends each span to the collector as it is, and through both vendors' SDKs."""
    provider = TracerProvider(resource=Resource({"service.name": "claims"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{COLLECTOR}/otlp")))
    provider.add_span_processor(langsmith_processor)
    Langfuse(
        public_key="pk", secret_key="sk", base_url=f"{COLLECTOR}/langfuse", tracer_provider=provider
    )
    return provider


LANGSMITH = {"endpoint": f"{COLLECTOR}/langsmith", "api_key": "key", "project": "claims"}
