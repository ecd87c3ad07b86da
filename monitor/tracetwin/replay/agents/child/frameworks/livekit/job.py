"""The job in which an entrypoint runs: a room with the caller in it, and no way to a server."""

import inspect
import json
import sys
from collections.abc import Callable
from typing import Any

from livekit import api, rtc
from livekit.agents import (
    AgentServer,
    AgentSession,
    BackgroundAudioPlayer,
    WorkerOptions,
    stt,
    tts,
    vad,
)
from livekit.agents.job import _JobContextVar
from livekit.agents.testing import fake_job_context
from livekit.agents.utils import http_context
from livekit.agents.voice.avatar import AvatarSession

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.frameworks.inert import Inert, make_inert
from tracetwin.replay.hooks.values import as_text


def cut_off_media() -> None:
    """Through `LiveKitAPI` an agent dials, transfers and records calls."""
    make_inert(stt.STT, tts.TTS, vad.VAD, BackgroundAudioPlayer, AvatarSession, api.LiveKitAPI)
    rtc.Room.connect = Inert()


def entrypoint_of(target: Any) -> tuple[Any, Any]:
    """With the function that prepares its process, if it has one."""
    if isinstance(target, AgentServer):
        return target._entrypoint_fnc, target.setup_fnc
    if isinstance(target, WorkerOptions):
        return target.entrypoint_fnc, target.prewarm_fnc
    if not inspect.iscoroutinefunction(target):
        return None, None
    beside = vars(sys.modules[target.__module__])
    servers = (each for each in beside.values() if issubclass(type(each), AgentServer))
    return target, next((server.setup_fnc for server in servers), beside.get("prewarm"))


def enter_job(on_end: Callable[[], None]) -> Any:
    """Makes a job the current one, for good. Its shutdown callbacks never run."""
    if detector := sys.modules.get("livekit.plugins.turn_detector.base"):
        make_inert(detector.EOUModelBase)
    link = hooks.connected()
    metadata = json.dumps(link.metadata)
    caller = Inert(
        identity=link.user,
        name=link.user,
        sid=link.session,
        kind=rtc.ParticipantKind.PARTICIPANT_KIND_STANDARD,
        state=rtc.ParticipantState.PARTICIPANT_STATE_ACTIVE,
        metadata=metadata,
        attributes={name: as_text(value) for name, value in link.metadata.items()},
    )

    def end(*args: Any, **kwargs: Any) -> Inert:
        on_end()
        return Inert()

    room = Inert(
        disconnect=end,
        name=link.session,
        metadata=metadata,
        remote_participants={link.user: caller},
        local_participant=Inert(identity="agent", attributes={}),
    )
    with fake_job_context(room=room, job_id=link.session, job_metadata=metadata) as job:
        job.job.room.metadata = metadata
    _JobContextVar.set(job)
    http_context._new_session_ctx()

    async def meet_caller(**_: Any) -> Inert:
        return caller

    AgentSession.room_io = Inert(room=room, linked_participant=caller)
    job.wait_for_participant = meet_caller
    job.shutdown = job.delete_room = job.transfer_sip_participant = end
    job.api = Inert(
        room=Inert(delete_room=end, remove_participant=end),
        sip=Inert(transfer_sip_participant=end),
    )
    return job
