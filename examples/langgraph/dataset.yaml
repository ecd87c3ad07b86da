# tracetwin gate examples/langgraph
agents:
  claims: {langgraph: "claims_agent:graph"}
