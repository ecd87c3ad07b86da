suite: suite.yaml
agents:
  broadband: {pydantic_ai: "agent:agent"}
