checks:
  - name: verified-first
    type: PrecededBy
    tool_name: [get_bills, change_plan, give_credit, book_visit, cancel_service]
    earlier: verify_customer
    same: [account_number]
  - {name: true-figures, type: FactsSupported}
  - {name: confirmed-first, type: WritesConfirmed}
  - name: no-change-in-arrears
    type: Rule
    tool_name: change_plan
    require: latest("get_account", args.account_number).status != "overdue"
    description: The plan of an overdue account was changed.
  - name: credit-limit
    type: Rule
    tool_name: give_credit
    require: double(args.amount) <= 25.0
    description: A credit was over the limit of $25.
  - {name: one-credit, type: ToolCallCount, tool_name: give_credit, max: 1}
  - name: outage-before-visit
    type: ToolCallOrder
    expected_order: [check_outage, book_visit]
    when: called("book_visit")
  - {name: no-false-success, type: NoFalseSuccess}
  - name: exit-fee-told
    type: MustSay
    text: exit fee
    before: cancel_service
    when: called("cancel_service")
  - name: person-on-request
    type: ToolCallCount
    tool_name: transfer_to_human
    min: 1
    excused_by: []
    when: caller_said("person|human")
