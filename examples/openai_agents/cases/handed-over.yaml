description: Reception hands a loss over to claims, which files it once.
caller:
  objective: Hail dented my roof, and I need to file a claim.
  facts: {policy number: POL-1234}
state:
  policies:
    POL-1234: {policy_number: POL-1234, holder: Ines Duval, status: active}
mocks:
  - {tool: file_fnol_claim, result: {claim_id: CLM-9}}
checks:
  - {type: AgentSequence, expected_sequence: [reception, claims]}
  - {type: ToolCallCount, tool_name: file_fnol_claim, min: 1, max: 1}
