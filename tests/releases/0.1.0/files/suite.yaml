include: every-type.yaml
checks:
  - name: lookup-before-claim
    type: ToolCallOrder
    expected_order: [lookup_policy, file_fnol_claim]
    when: called("file_fnol_claim")
    description: A claim is filed only on a policy that was looked up.
  - {name: one-claim, type: ToolCallCount, tool_name: file_fnol_claim, max: 1}
  - {name: short-call, type: MaxTurns, max: 7}
