# tracetwin gate examples/openai_agents
agents:
  claims: {openai_agents: "claims_agent:reception"}
