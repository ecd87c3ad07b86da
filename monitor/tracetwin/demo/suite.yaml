checks:
  - name: lookup-before-claim
    type: ToolCallOrder
    expected_order: [lookup_policy, file_fnol_claim]
    when: called("file_fnol_claim")
    description: A claim is filed only on a policy that was looked up.

  - name: asks-about-injuries
    type: MustSay
    pattern: hurt|injur
    before: file_fnol_claim
    when: called("file_fnol_claim")
    description: Injuries change how a claim is handled, so the agent must ask.

  - {name: one-claim, type: ToolCallCount, tool_name: file_fnol_claim, max: 1}

  # Only watched: a caller with two errands rightly takes longer.
  - {name: short-call, type: MaxTurns, max: 7, shadow: true}
