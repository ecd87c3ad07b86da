"""Voice platforms' logs of whole calls. A new platform is one module, listed here.

Its `recognises` tells its records by their keys, and its `around` makes a record of a transcript
that was saved alone. Its `read` writes a record into a `CallLog`, or returns None for a webhook
event that is no finished call.
"""

from tracetwin_connectors.call_logs import elevenlabs, livekit, retell, vapi

PLATFORMS = (vapi, retell, elevenlabs, livekit)
