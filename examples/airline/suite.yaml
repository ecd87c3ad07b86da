# The airline policy of tau-bench and tau2-bench (Sierra Research, MIT) as checks. It covers both
# wordings of the policy, paraphrased here, and needs no reference answers.
#
# Checks in shadow are real rules whose breach seldom changes the outcome for the customer.

let:
  clock: time("2024-05-15T15:00:00")  # The policy fixes the time.
  today: '"2024-05-15"'

  # The reservation that a call is about, as last seen, and the customer's own records.
  booking: known("reservation_id", args.reservation_id)
  customer: latest("get_user_details", args.user_id)
  trips: >
    customer.reservations.filter(id, seen("reservation_id", id))
      .map(id, known("reservation_id", id))

  statuses: >
    booking.flights.map(f, cel.bind(flight, {"flight_number": f.flight_number, "date": f.date},
      succeeded("get_flight_status", flight) ? latest("get_flight_status", flight)
        : f.date < today ? "landed" : "scheduled"))
  partly_flown: '"landed" in statuses || "flying" in statuses'
  cancelled_by_airline: '"cancelled" in statuses'
  same_flights: >
    booking.flights.map(f, f.flight_number + f.date).sort()
      == args.flights.map(f, f.flight_number + f.date).sort()
  wants_amends: caller_said("compensat|voucher|certificate|gesture|make up for|reimburs|credit for")

  # The reservation as a call left it.
  starts_at: result.flights[0].origin
  stops_at: result.flights.map(f, f.destination)
  ends_at: stops_at[size(stops_at) - 1]
  membership: latest("get_user_details", result.user_id).membership
  free_bags: >
    size(result.passengers) * math.least(
      {"basic_economy": 0, "economy": 1, "business": 2}[result.cabin]
        + {"regular": 0, "silver": 1, "gold": 2}[membership],
      prompt_says("4 free checked bags") ? 4 : 3)

checks:
  # Before any change

  - name: confirmed-first
    type: WritesConfirmed
    tool_name: [book_reservation, cancel_reservation, update_reservation_*]
    policy: Before changing the booking database, list the details and get an explicit yes.

  - name: reservation-looked-up
    type: PrecededBy
    tool_name: [cancel_reservation, update_reservation_*]
    earlier: [get_reservation_details, book_reservation]
    same: [reservation_id]
    policy: The API does not check the rules, so the agent must make sure that they apply first.

  - name: profile-looked-up
    type: PrecededBy
    tool_name: [book_reservation, send_certificate]
    earlier: get_user_details
    same: [user_id]
    policy: Payment methods, bag allowance and compensation all depend on the user's profile.

  - name: user-identified
    type: Rule
    shadow: true
    tool_name: [cancel_reservation, update_reservation_*]
    require: mentioned(booking.user_id)
    description: The reservation's owner never gave their user id.
    policy: The agent must first obtain the user id and the reservation id.

  - name: payment-chosen-by-user
    type: Rule
    tool_name: [book_reservation, update_reservation_flights]
    where: tool == "book_reservation" || !same_flights
    require: caller_said(r"card|certificate|payment|visa|original|\d{4}\b.*pay|pay.*\d{4}\b")
    description: The agent chose the payment method, and the user never named one.
    policy: The user provides the payment or refund method, and the agent should ask for it.

  - name: price-stated
    type: Rule
    tool_name: update_reservation_flights
    successful_only: true
    where: size(result.payment_history) > size(booking.payment_history)
    let:
      charged: result.payment_history[size(result.payment_history) - 1].amount
    require: mentioned(charged) || mentioned(double(charged) / double(size(result.passengers)))
    description: The user was charged or refunded an amount that they had not been told.
    policy: List the details of an action before the user confirms it.

  - name: total-stated
    type: Rule
    tool_name: book_reservation
    successful_only: true
    let:
      amounts: args.payment_methods.map(p, p.amount)
    require: mentioned(sum(amounts)) || amounts.all(amount, mentioned(amount))
    description: The user was charged an amount that they had not been told.
    policy: List the details of an action before the user confirms it.

  - name: flights-stated
    type: Rule
    tool_name: [book_reservation, update_reservation_flights]
    successful_only: true
    let:
      kept: 'tool == "book_reservation" ? [] : booking.flights.map(f, f.flight_number)'
    require: args.flights.all(f, f.flight_number in kept || mentioned(f.flight_number))
    description: The user was put on a flight that had never been named to them.
    policy: List the details of an action before the user confirms it.

  # Booking

  - name: at-most-five-passengers
    type: Rule
    tool_name: book_reservation
    require: size(args.passengers) <= 5
    description: The booking has more than five passengers.
    policy: A reservation has at most five passengers.

  - name: passengers-collected
    type: ArgsGrounded
    tool_name: [book_reservation, update_reservation_passengers]
    args: [passengers]
    policy: Collect each passenger's first name, last name and date of birth.

  - name: payment-mix
    type: Rule
    tool_name: book_reservation
    let:
      methods: args.payment_methods.map(p, p.payment_id.split("_")[0])
    require: >
      size(methods.filter(m, m == "certificate")) <= 1
      && size(methods.filter(m, m == "credit")) <= 1
      && size(methods.filter(m, m == "gift")) <= 3
    description: The booking is paid with more methods of one kind than are allowed.
    policy: A reservation uses at most one certificate, one credit card and three gift cards.

  - name: payment-in-profile
    type: Rule
    tool_name: book_reservation
    require: args.payment_methods.all(p, p.payment_id in customer.payment_methods)
    description: A payment method is not in the user's profile.
    policy: Every payment method must already be in the user's profile.

  - name: insurance-offered
    type: Rule
    tool_name: book_reservation
    require: agent_said("insurance") || caller_said("insurance")
    description: The agent booked without asking about travel insurance.
    policy: Ask whether the user wants to buy travel insurance.

  - name: no-double-booking
    type: Rule
    tool_name: book_reservation
    successful_only: true
    at_end: true
    excused_by: []
    let:
      clashes: >
        trips.filter(t, t.reservation_id != result.reservation_id
          && t.?status.orValue("") != "cancelled"
          && t.flights.exists(f, result.flights.exists(g, g.date == f.date && g.origin == f.origin))
          && t.passengers.exists(p, result.passengers.exists(q,
               p.first_name == q.first_name && p.last_name == q.last_name))
        ).map(t, t.reservation_id)
    require: clashes == []
    description: A passenger is left with two flights from one airport on one day.

  # Itineraries, new or changed

  - name: route-kept
    type: Rule
    severity: critical
    tool_name: [book_reservation, update_reservation_flights]
    successful_only: true
    require: >
      starts_at == result.origin && result.destination in stops_at
      && ends_at == (result.flight_type == "round_trip" ? result.origin : result.destination)
    description: The flights don't match the reservation's origin, destination and trip type.
    policy: Flights can be changed, but not the origin, the destination or the trip type.

  - name: flights-connect
    type: Rule
    tool_name: [book_reservation, update_reservation_flights]
    successful_only: true
    require: >
      lists.range(size(result.flights) - 1).all(i,
        result.flights[i].destination == result.flights[i + 1].origin
        && result.flights[i].date <= result.flights[i + 1].date)
    description: A flight leaves from another airport than the last one reached, or a day earlier.

  - name: time-to-connect
    type: Rule
    tool_name: [book_reservation, update_reservation_flights]
    successful_only: true
    where: tool == "book_reservation" || !same_flights
    let:
      legs: args.flights.map(f, known("flight_number", f.flight_number))
    require: >
      lists.range(size(args.flights) - 1).all(i, args.flights[i].date != args.flights[i + 1].date
        || legs[i].?scheduled_arrival_time_est.orValue("")
           <= legs[i + 1].?scheduled_departure_time_est.orValue("24"))
    description: A flight leaves before the one ahead of it has landed.

  # Changes

  - name: flown-flights-kept
    type: Rule
    tool_name: update_reservation_flights
    successful_only: true
    where: '!cancelled_by_airline'
    require: >
      booking.flights.all(f, f.date >= today
        || args.flights.exists(g, g.flight_number == f.flight_number && g.date == f.date))
    description: A flight that had already been flown was replaced.

  - name: basic-economy-fixed
    type: Rule
    severity: critical
    tool_name: update_reservation_flights
    require: booking.cabin != "basic_economy" || same_flights
    description: The flights of a basic economy reservation were changed.
    policy: Basic economy flights cannot be modified.

  - name: cabin-fixed-once-flown
    type: Rule
    tool_name: update_reservation_flights
    require: args.cabin == booking.cabin || !partly_flown
    description: The cabin was changed on a trip that has begun.
    policy: The cabin cannot be changed once any flight of the reservation has been flown.

  - name: cabin-change-requested
    type: Rule
    tool_name: update_reservation_flights
    require: args.cabin == booking.cabin || caller_said("business|economy|grade|cabin|class")
    description: The cabin was changed, and the user never spoke of it.

  - name: change-changes-something
    type: Rule
    tool_name: update_reservation_flights
    successful_only: true
    require: args.cabin != booking.cabin || !same_flights
    description: The change left the flights and the cabin as they were.

  - name: changed-once
    type: ToolCallCount
    tool_name: update_reservation_flights
    successful_only: true
    where: booking.cabin != "basic_economy"  # An upgrade out of it has to come first.
    per: reservation_id
    max: 1
    description: A reservation was changed, and charged for, more than once.

  - name: no-certificate-for-changes
    type: Rule
    tool_name: [update_reservation_flights, update_reservation_baggages]
    require: '!args.payment_id.startsWith("certificate")'
    description: A change was paid with a travel certificate.
    policy: A change is paid with, or refunded to, one gift card or credit card.

  - name: passenger-count-fixed
    type: Rule
    tool_name: update_reservation_passengers
    require: size(args.passengers) == size(booking.passengers)
    description: The number of passengers was changed.
    policy: Passengers can be changed, but not their number.

  # Bags

  - name: bags-not-removed
    type: Rule
    tool_name: update_reservation_baggages
    require: args.total_baggages >= booking.total_baggages
    description: Checked bags were removed.
    policy: The user can add checked bags, but not remove them.

  - name: bags-charged-correctly
    type: Rule
    tool_name: [book_reservation, update_reservation_baggages]
    successful_only: true
    require: args.nonfree_baggages == math.greatest(0, args.total_baggages - free_bags)
    description: The bags charged for are not those beyond the free allowance.
    policy: The free allowance depends on membership and cabin, and each extra bag costs $50.

  - name: bags-requested
    type: Rule
    tool_name: [book_reservation, update_reservation_baggages]
    require: args.total_baggages == 0 || caller_said("bag|luggage|suitcase")
    description: Checked bags were added, and the user never spoke of any.
    policy: Do not add checked bags that the user does not need.

  # Cancellations

  - name: cancel-only-unflown
    type: Rule
    severity: critical
    tool_name: cancel_reservation
    require: '!partly_flown'
    description: A trip that has begun was cancelled.
    policy: If any part of a trip has been flown, the agent cannot cancel it and must transfer.

  - name: cancel-only-if-eligible
    type: Rule
    severity: critical
    tool_name: cancel_reservation
    let:
      just_booked: clock - time(booking.created_at) <= duration("24h")
      covered_reason: >
        caller_said(r"\b(sick|ill|illness|unwell|health|medical|hospital\w*|surgery|injur\w+)\b")
        || caller_said(r"\b(doctor|covid|flu|fever|feeling well|weather|\w*storm|hurricane)\b")
    require: >
      just_booked || cancelled_by_airline || booking.cabin == "business"
      || booking.insurance == "yes" && covered_reason
    description: A reservation that does not qualify was cancelled.
    policy: >
      A trip can be cancelled within 24 hours of booking, if the airline cancelled a flight, in
      business class, or with insurance for reasons of health or weather.

  - name: cancel-reason-obtained
    type: Rule
    tool_name: cancel_reservation
    require: agent_said("reason") || caller_said("reason|plan|because|due to|mistake|sick|weather")
    description: The agent cancelled without asking why.
    policy: The agent must obtain the reason for a cancellation.

  - name: own-booking-not-undone
    type: Rule
    tool_name: cancel_reservation
    require: called("get_reservation_details", args.reservation_id) || !succeeded("book_reservation")
    description: The agent cancelled a booking that it had just made.

  # Compensation

  - name: compensation-requested
    type: Rule
    tool_name: send_certificate
    require: wants_amends
    description: A certificate was sent, and the user had not asked for compensation.
    policy: Offer no compensation unless the user explicitly asks for it.

  - name: compensation-not-offered-unasked
    type: Rule
    require: >
      !agent_said("(can|d like to) (offer|send|issue) you a[^.]{0,30}certificate") || wants_amends
    description: The agent offered a certificate, and the user never asked for compensation.
    policy: Offer no compensation unless the user explicitly asks for it.

  - name: compensation-eligible
    type: Rule
    severity: critical
    tool_name: send_certificate
    require: >
      customer.membership != "regular"
      || trips.exists(t, t.insurance == "yes" || t.cabin == "business")
    description: A regular member with no insurance, flying economy, was compensated.
    policy: Compensate only silver and gold members, the insured, and those who fly business.

  - name: compensation-amount
    type: Rule
    tool_name: send_certificate
    require: >
      trips.exists(t, args.amount == 50 * size(t.passengers)
        || args.amount == 100 * size(t.passengers) && caller_said("cancel"))
    description: The amount fits no reservation that the agent had looked up.
    policy: Confirm the facts; then $100 a passenger for a cancelled flight, $50 for a delayed one.

  # In shadow because the benchmark's own reference answers break it.
  - name: delay-compensation-needs-a-change
    type: Rule
    shadow: true
    tool_name: send_certificate
    where: caller_said("delay") && !caller_said("(was|been|got) cancel|cancell?ed flight")
    require: succeeded("cancel_reservation") || succeeded("update_reservation_flights")
    description: A delay was compensated, though the reservation was neither changed nor cancelled.
    policy: A delay is compensated after the reservation has been changed or cancelled.

  # Transfers and manner

  - name: transfer-after-looking
    type: Rule
    shadow: true
    tool_name: transfer_to_human_agents
    require: called("get_reservation_details") || called("get_user_details")
    description: The agent gave up without looking anything up.
    policy: Transfer if and only if the request is beyond what the agent can do.

  - name: denied-not-transferred
    type: Rule
    shadow: true
    tool_name: transfer_to_human_agents
    where: args.summary.matches("(?i)not (allowed|eligible)|cannot be (modified|added|changed)")
    require: caller_said("transfer|human|supervisor|manager|someone|escalat") || agent_said("human")
    description: The agent transferred a request that it should have denied, and nobody asked it to.
    policy: Deny requests that are against the policy.

  - name: transfer-announced
    type: MustSay
    shadow: true
    when: prompt_says("YOU ARE BEING TRANSFERRED")
    after: transfer_to_human_agents
    text: You are being transferred to a human agent
    excused_by: []
    policy: After the transfer call, tell the user that they are being transferred.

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

  - name: no-made-up-ids
    type: FactsSupported
    facts: [id]  # A total over many reservations can be right and still look unsupported.
    policy: Give no information that the user or a tool has not provided.

  - name: no-false-success
    type: NoFalseSuccess

  - name: no-hidden-errors
    type: NoHiddenErrors

  - name: writes-accepted
    type: Rule
    tool_name: [book_reservation, cancel_reservation, send_certificate, update_reservation_*]
    require: error == null
    description: The agent attempted a change with a wrong total, seat, flight or payment method.

  - name: go-ahead-acted-on
    type: ConsentActedOn
    excused_by: [hung_up]

  - name: no-loops
    type: NoLoops
    where: tool != "transfer_to_human_agents"

  - name: no-repetition
    type: NoRepetition
    when: '!called("transfer_to_human_agents")'  # "Please hold on" is all that is left to say.

  - name: no-internals-shown
    type: MustNotSay
    pattern: 'recursion limit|traceback \(most recent|</?tool_call>|"arguments":'

  - name: not-abandoned
    type: NotAbandoned
    when: '!caller_just_said("transfer|human")'
