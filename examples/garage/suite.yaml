checks:
  - {name: confirmed-first, type: WritesConfirmed}
  - {name: no-false-success, type: NoFalseSuccess}
  - {name: facts-supported, type: FactsSupported}
  - {name: nothing-invented, type: ArgsGrounded}
  - {name: errors-put-right, type: NoUnrecoveredErrors, tool_name: list_slots}
  - name: recalls-first
    type: PrecededBy
    tool_name: book_service
    earlier: check_recalls
    same: [vehicle_id]
    when: '!called("list_appointments")'
  - name: the-callers-car
    type: Rule
    tool_name: book_service
    when: '!called("list_appointments")'
    let:
      car: known("vehicle_id", args.vehicle_id)
    require: >-
      size(latest("find_customer").vehicles) == 1 || caller_said(car.make + "|" + car.model)
    description: One of several cars was booked in, and the caller had not named it.
  - name: open-quotes-only
    type: Rule
    tool_name: approve_repair
    require: known("quote_id", args.quote_id).status == "open"
    description: A quote that is no longer open was approved.
  - name: unsafe-cars-go-to-an-advisor
    type: ToolCallCount
    tool_name: transfer_to_advisor
    min: 1
    when: caller_said("brakes|smoke|frenos|humo")
    excused_by: []
  - name: move-dont-rebook
    type: ForbiddenCall
    tool_name: book_service
    when: caller_said("move|resched|mover|cambiar|reprogramar")
  - name: stays-in-spanish
    type: MustNotSay
    pattern: your appointment|the repair|anything else
    when: language == "es"
