"""What every request to an agent behind its own address carries."""

import secrets

from tracetwin.replay.agents.scene import Scene
from tracetwin.replay.agents.twin_server import Address
from tracetwin.replay.settings import AgentSpec
from tracetwin_connectors.span import REPLAY_TAG

TWIN_HEADER = "Tracetwin-Twin"


def headers_for(spec: AgentSpec, scene: Scene, twin: Address | None) -> dict[str, str]:
    headers = {
        # An unsampled parent, under which OpenTelemetry's default sampler records nothing.
        "traceparent": f"00-{scene.session}-{secrets.token_hex(8)}-00",
        "baggage": f"{REPLAY_TAG}=true",
        "Tracetwin-Session": scene.session,
        "Tracetwin-Now": scene.now.isoformat(),
    }
    if spec.api_key:
        headers["Authorization"] = f"Bearer {spec.api_key.get_secret_value()}"
    if twin:
        headers |= {TWIN_HEADER: twin.url, "Tracetwin-Token": twin.token}
    return headers
