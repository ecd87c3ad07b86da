description: A claim is filed, after the policy has been looked up.
caller:
  objective: I was rear-ended this morning, and want to file a claim.
  facts: {policy number: POL-1234}
  checkpoints:
    - {name: the claim is filed, tool: file_fnol_claim}
state:
  policies:
    POL-1234: {policy_number: POL-1234, holder: Ines Duval, status: active}
mocks:
  - {tool: file_fnol_claim, result: {claim_id: CLM-9}}
checks:
  - {type: ToolCallOrder, expected_order: [lookup_policy, file_fnol_claim]}
