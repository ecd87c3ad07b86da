# The twin of the airline's tools. Put these keys under `twin:` in a source or a dataset, with a
# `snapshot:` that holds the tables users, reservations and flights.
tools:
  get_user_details: {python: "airline_tools:get_user_details"}
  get_reservation_details: {python: "airline_tools:get_reservation_details"}
  search_direct_flight: {python: "airline_tools:search_direct_flight"}
  search_onestop_flight: {python: "airline_tools:search_onestop_flight"}
  book_reservation: {python: "airline_tools:book_reservation"}
  cancel_reservation: {python: "airline_tools:cancel_reservation"}
  update_reservation_flights: {python: "airline_tools:update_reservation_flights"}
  update_reservation_baggages: {python: "airline_tools:update_reservation_baggages"}
  update_reservation_passengers: {python: "airline_tools:update_reservation_passengers"}
  send_certificate: {python: "airline_tools:send_certificate"}
  calculate:
    guidance: Give the value of the expression as a number with at most two decimals.
  list_all_airports:
    guidance: Give a list of airports, each with its `iata` code and its `city`.
mocks:
  - {tool: think, result: ""}
  - {tool: transfer_to_human_agents, result: Transfer successful}
