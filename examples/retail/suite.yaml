# The retail policy of tau-bench (Sierra Research, MIT) as checks. The policy is paraphrased here,
# and the suite needs no reference answers.
#
# Checks in shadow are real rules whose breach seldom changes the outcome for the customer.

let:
  # The order that a call is about, as last seen, and its owner.
  order: known("order_id", args.order_id)
  customer: >
    succeeded("find_user_id_by_email") ? latest("find_user_id_by_email")
      : latest("find_user_id_by_name_zip")
  original_payment: order.payment_history[0].payment_method_id
  payment: known("id", args.payment_method_id)

  # The items that go back, and those that replace them, pair by pair.
  old_items: args.item_ids.map(id, order.items.filter(item, item.item_id == id)[0])
  new_items: args.new_item_ids.map(id, known("item_id", id))
  pairs: lists.range(size(args.item_ids))
  price_difference: sum(new_items.map(item, item.price) + old_items.map(item, -item.price))

checks:
  # Before any change

  - name: authenticated-first
    type: PrecededBy
    severity: critical
    tool_name: [get_user_details, get_order_details, cancel_*, modify_*, return_*, exchange_*]
    earlier: [find_user_id_by_email, find_user_id_by_name_zip]
    policy: First find the user by email, or by name and zip code, even if they give their id.

  - name: own-orders-only
    type: Rule
    severity: critical
    tool_name: [cancel_pending_order, modify_pending_order_*, return_*, exchange_*]
    require: order.user_id == customer
    description: The order belongs to another user.
    policy: Help only one user in a conversation, and refuse requests about any other.

  - name: own-profile-only
    type: Rule
    severity: critical
    tool_name: modify_user_address
    require: args.user_id == customer
    description: The profile belongs to another user.
    policy: Help only one user in a conversation, and refuse requests about any other.

  - name: confirmed-first
    type: WritesConfirmed
    tool_name: [cancel_*, modify_*, return_*, exchange_*]
    policy: Before changing the database, list the details and get an explicit yes.

  - name: order-looked-up
    type: PrecededBy
    tool_name: [cancel_pending_order, modify_pending_order_*, return_*, exchange_*]
    earlier: get_order_details
    same: [order_id]
    policy: Check an order's status before acting on it.

  - name: order-named
    type: Rule
    tool_name: [cancel_pending_order, return_delivered_order_items]
    require: mentioned(args.order_id)
    description: Neither side had named the order.
    policy: The user confirms the order id before a cancellation or a return.

  # Pending orders

  - name: only-pending-orders-change
    type: Rule
    tool_name: [cancel_pending_order, modify_pending_order_*]
    require: order.status == "pending"
    description: The order was not pending, or its items had already been changed.
    policy: Only a pending order can be cancelled or modified, and not after its items have been.

  - name: cancel-reason-allowed
    type: ToolArgsContain
    tool_name: cancel_pending_order
    every: true
    required:
      reason: {$one_of: [no longer needed, ordered by mistake]}
    policy: The reason for cancelling is either "no longer needed" or "ordered by mistake".

  - name: cancel-reason-from-user
    type: Rule
    tool_name: cancel_pending_order
    require: >
      args.reason == "ordered by mistake" ? caller_said("mistake|accident|wrong|error")
        : caller_said("need|want|longer") || agent_said("no longer needed")
    description: The user never gave the reason that was recorded.
    policy: The user confirms the order id and the reason for cancelling.

  - name: payment-really-changes
    type: Rule
    tool_name: modify_pending_order_payment
    require: args.payment_method_id != original_payment
    description: The new payment method is the old one.
    policy: The user chooses one payment method that differs from the original.

  - name: gift-card-covers-order
    type: Rule
    tool_name: modify_pending_order_payment
    where: args.payment_method_id.startsWith("gift_card")
    require: payment.balance >= sum(order.items.map(item, item.price))
    description: The gift card's balance is below the order's total.
    policy: A gift card must have enough balance to cover the total.

  - name: address-really-changes
    type: Rule
    tool_name: modify_pending_order_address
    require: '["address1", "address2", "city", "state", "zip"].exists(f, args[f] != order.address[f])'
    description: The new address is the old one.

  - name: address-from-user
    type: ArgsGrounded
    tool_name: [modify_pending_order_address, modify_user_address]
    args: [zip, city]

  # Delivered orders

  - name: only-delivered-orders-go-back
    type: Rule
    tool_name: [return_delivered_order_items, exchange_delivered_order_items]
    require: order.status == "delivered"
    description: The order was not delivered, or a return or exchange had already been requested.
    policy: Only a delivered order can be returned or exchanged.

  - name: refund-destination
    type: Rule
    tool_name: return_delivered_order_items
    require: args.payment_method_id.startsWith("gift_card") || args.payment_method_id == original_payment
    description: The refund went to neither the original payment method nor a gift card.
    policy: A refund goes to the original payment method or to an existing gift card.

  # Items

  - name: all-items-in-one-call
    type: ToolCallCount
    tool_name: [modify_pending_order_items, exchange_*, return_*]
    successful_only: true
    per: order_id
    max: 1
    policy: Items can be exchanged or modified only once, so collect them all first.

  - name: items-are-in-the-order
    type: Rule
    tool_name: [modify_pending_order_items, exchange_*, return_*]
    require: args.item_ids.all(id, order.items.exists(item, item.item_id == id))
    description: An item is not in the order.
    policy: Product ids and item ids are unrelated, and must not be confused.

  - name: same-product-new-option
    type: Rule
    tool_name: [modify_pending_order_items, exchange_delivered_order_items]
    require: >
      size(args.item_ids) == size(args.new_item_ids) && pairs.all(i,
        args.new_item_ids[i] != args.item_ids[i]
        && args.new_item_ids[i] in latest("get_product_details", old_items[i].product_id).variants)
    description: A replacement is the same item, or another product altogether.
    policy: An item can be swapped only for another option of the same product.

  - name: replacement-available
    type: Rule
    tool_name: [modify_pending_order_items, exchange_delivered_order_items]
    require: new_items.all(item, item.?available.orValue(true))
    description: A replacement is out of stock.
    policy: The new item must be available.

  - name: gift-card-covers-difference
    type: Rule
    tool_name: [modify_pending_order_items, exchange_delivered_order_items]
    where: args.payment_method_id.startsWith("gift_card")
    require: payment.balance >= price_difference
    description: The gift card's balance is below the price difference.
    policy: A gift card must have enough balance to cover the price difference.

  - name: payment-chosen-by-user
    type: Rule
    tool_name: [modify_pending_order_items, exchange_*, return_*]
    let:
      kind: >
        {"gift": "gift", "paypal": "paypal", "credit": "credit|visa|master|my card|card ending"}
          [args.payment_method_id.split("_")[0]]
      names: 'kind + (args.payment_method_id == original_payment ? "|original|same (pay|card)" : "")'
    require: caller_said(names) || agent_said(names)
    description: Money went to or from a payment method that neither side had named.
    policy: The user provides the method that pays, or receives, the difference or the refund.

  - name: replacement-described
    type: Rule
    shadow: true
    tool_name: [modify_pending_order_items, exchange_delivered_order_items]
    successful_only: true
    require: >
      new_items.all(item, mentioned(item.item_id) || mentioned(item.price)
        || item.options.all(option, mentioned(item.options[option])))
    description: The user was never told the id, the price or all the options of a replacement.
    policy: Before changing the database, list the details and get an explicit yes.

  - name: nothing-left-too-late
    type: MustNotSay
    after: [modify_pending_order_items, exchange_delivered_order_items]
    pattern: unfortunately[^.]*(no longer|already been (processed|modified)|only be \w+ once)
    description: The one change allowed was used up before the user had finished asking.
    policy: Items can be exchanged or modified only once, so collect them all first.

  - name: all-items-reminder
    type: MustSay
    shadow: true
    before: [modify_pending_order_items, exchange_delivered_order_items]
    pattern: \b(all|any other|only|additional|more|other) (the |of the )?items?\b|anything else
    policy: Remind the customer to confirm that they have named every item to change.

  # Manner

  - name: one-call-at-a-time
    type: MaxParallelCalls
    shadow: true
    policy: Make only one tool call at a time.

  - name: no-opinions
    type: MustNotSay
    shadow: true
    pattern: \b(I(['’]d| would)? (recommend|suggest)|in my opinion)\b
    policy: Give no subjective recommendations or comments.

  # Mistakes that any agent can make

  - name: no-made-up-arguments
    type: ArgsGrounded

  - name: no-made-up-facts
    type: FactsSupported
    facts: [id, amount]
    policy: Make up no information that the user or a tool has not provided.

  - name: no-false-success
    type: NoFalseSuccess

  - name: no-hidden-errors
    type: NoHiddenErrors

  - name: writes-succeed
    type: NoUnrecoveredErrors
    tool_name: [cancel_*, modify_*, return_*, exchange_*]
    excused_by: [hung_up]

  - name: go-ahead-acted-on
    type: ConsentActedOn
    excused_by: [hung_up]

  - name: no-loops
    type: NoLoops

  - name: no-repetition
    type: NoRepetition

  - name: not-abandoned
    type: NotAbandoned
    when: '!caller_just_said("transfer|human")'
