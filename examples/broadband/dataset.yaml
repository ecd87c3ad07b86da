agents:
  broadband: {pydantic_ai: "agent:agent"}
