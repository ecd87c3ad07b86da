suite: suite.yaml
agents:
  garage: {livekit: "agent:server", interpreter: ../../.frameworks/bin/python}
