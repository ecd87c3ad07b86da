"""As the manual has it for a tool that steers and has a backend."""

import livekit_agent
from livekit_agent import server as server

from tracetwin.replay import tool

livekit_agent.check_identity = tool(name="verify")(livekit_agent.check_identity)
