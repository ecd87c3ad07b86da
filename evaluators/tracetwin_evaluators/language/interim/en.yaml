says:
  yes: Yes.
  no: No.
  go_ahead: Yes, please go ahead.
  waits: Okay.
  cannot_answer: Sorry, I can't answer that.
  fact: My {name} is {value}.
  one_more_thing: [One more thing., There is also something else., I also have another request.]
  cross_talk: ["hang on, put that down please", "no, not you, I'm on the phone",
    can you get the door, "sorry, a large coffee, thanks"]
  cuts_in: ["wait, wait,", "sorry to cut in,", "hold on, before you go on,"]
  symbols: {"@": at, ".": dot, "0": oh}
filler: >
  a about actually additional additionally after again all along also alternatively am an and any
  anybody anyone anything are as ask assist assistance associated at be been before being both but
  by can certainly check confirm continue could currently d detail details did do does each else
  enter exact exactly few first following for from full further get give go going got great had
  handy has have he hello help her here hi him his how i if in information into is it its just
  kindly know last let like ll locate look m may me more much must my need needed next no not now
  of oh ok okay on once one or our out please proceed proceeding provide provided quick re read
  really regarding remind repeat s say see send shall share she should so some somebody someone
  sorry specific specify spell start state still such sure t tell than thank thanks that the
  them then there these they this those to too uh um up us used ve verify very want was we well
  were what whether which while who will wish with would yes you your
  in_order_to at_this_time a_moment
meanings:
  id: id(|s) number(|s) code(|s) reference(|s) ref identifier(|s)
  name: name(|s) first_and_last_name(|s)
  given name: (first|given)_name(|s)
  family name: (last|family)_name(|s) surname(|s)
  birth: date(|s)_of_birth birth(|_)date(|s) birthday(|s) born dob(|s)
  email: e(|_)mail(|s|_address)
  address: address(|es)
  zip: (zip|post|postal)(|_)code postal
  phone: (|tele|cell|cell_)phone(|_number) (mobile|cell|contact|callback|call_back)_number
    (|best_)number_(to|we_can|i_can)_(reach|call)
  password: password(|s) passcode
  pin: pin
  card: card(|s)
  user: user(|s)
  user id: user(|_)name (account|customer|member|login)_(id|number)
  reservation: reservation(|s) booking(|s)
  reservation id: (confirmation|booking)_(code|number|reference)
  order: order(|s)
  policy: polic(y|ies)
  claim: claim(|s)
  appointment: appointment(|s)
  when: date(|s) day(|s) time(|s)
  where: location(|s) place(|s)
  why: reason(|s)
  count: how_many number_of quantity
  amount: how_much amount(|s)
  describe: what_(happened|went_wrong) (kind|type|sort)_of_(loss|incident|damage) description
    problem(|s) issue(|s)
  injury: injur(ies|ed) hurt harmed wounded medical_attention
    (is|was)_every(one|body)_(ok|okay|alright|all_right|safe)
  pay: payment(|s) paid
  change: change(|s|d) changing modify modification(|s) update(|s) adjust
  cancel: cancel*
  happen: happen* occur*
  other: another their
  new: new
vague: type method happen total new current accident
joins: and as_well_as along_with
alternatives: or
preambles: to before once for if since as
asides: so_(that|i|we) in_order_to to_(proceed|help|verify|assist|locate) for from_your associated
  linked you_(d|would|wish) (i|we)_(ll|will|can)_(be|then|get|look|check|help) e_g such_as
questions: is was were are do did does any* wh* how can has have
greetings: (hi|hello|hey)(|_there) good_(morning|afternoon|evening)
prepositions_of_place: (at|in|near|outside)(|_the)
answers:
  where: street avenue road highway parking_lot driveway intersection at_(home|work)
  why: because due_to reason change_of_plan(|s)
sound_alike: {fifteen: fifty, thirteen: thirty, fourteen: forty, sixteen: sixty, can: can't,
  want: won't, to: two, for: four, three: tree, think: sink, right: light, very: berry,
  leave: live, ship: sheep, claim: clean, flight: fright, card: cart, hurt: heard, order: older,
  policy: police, cancel: council, no: know, return: retain, change: chain, one: won, eight: ate,
  nine: mine, there: dare, yes: yet, week: wick}
rules:
  filler: >
    a an and any are as at be been by can d do does each for from get has have i if in is it its
    must needs no not of on or s should that the their them then these they this to was which will
    with you your made up agent agents caller said mentioned prompt says
  meanings:
    change: modify update edit amend alter
    user: customer client
    hurt: injury injured
    pay: payment paid
    count: number
    look: lookup
    obtain: collect gather
    confirm: confirmation consent agree agrees approval
    identify: identified identity authenticate authenticated verify verified
    request: requested ask
    human: person representative
    recommend: recommendation suggest advise advice opinion subjective
    invent: fabricate guess
  binding: must should shall can cannot may need(|s) only never always not don't require(|d)
  general: about after always ask before call first never only say tell user when
  implied:
    stated told quoted disclosed listed summarised summarized: list details tell read confirm
    looked lookup checked: look check sure
    fixed: cannot change
    kept unchanged same: without change
    offered: ask
    requested: need want
    chosen: provide ask
