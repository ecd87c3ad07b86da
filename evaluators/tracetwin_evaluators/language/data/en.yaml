values:
  numbers: {0: zero nought, 1: one, 2: two, 3: three, 4: four, 5: five, 6: six, 7: seven, 8: eight,
    9: nine, 10: ten, 11: eleven, 12: twelve, 13: thirteen, 14: fourteen, 15: fifteen, 16: sixteen,
    17: seventeen, 18: eighteen, 19: nineteen, 20: twenty, 30: thirty, 40: forty, 50: fifty,
    60: sixty, 70: seventy, 80: eighty, 90: ninety}
  ordinals: {1: first, 2: second, 3: third, 4: fourth, 5: fifth, 6: sixth, 7: seventh, 8: eighth,
    9: ninth, 10: tenth, 11: eleventh, 12: twelfth, 13: thirteenth, 14: fourteenth, 15: fifteenth,
    16: sixteenth, 17: seventeenth, 18: eighteenth, 19: nineteenth, 20: twentieth,
    21: twenty_first, 22: twenty_second, 23: twenty_third, 24: twenty_fourth, 25: twenty_fifth,
    26: twenty_sixth, 27: twenty_seventh, 28: twenty_eighth, 29: twenty_ninth, 30: thirtieth,
    31: thirty_first}
  scales: {100: hundred, 1000: thousand, 1000000: million, 1000000000: billion}
  scale_endings: {1000: k grand, 1000000: m}
  name_endings: s
  ordinal_endings: st nd rd th
  oh: oh o
  repeats: {2: double, 3: triple treble}
  point: point
  article: a an one
  some: {2: couple_of couple}

  months: {1: january jan, 2: february feb, 3: march mar, 4: april apr, 5: may, 6: june jun,
    7: july jul, 8: august aug, 9: september sep sept, 10: october oct, 11: november nov,
    12: december dec}
  weekdays: {1: monday mon, 2: tuesday tue tues, 3: wednesday wed weds, 4: thursday thu thur thurs,
    5: friday fri, 6: saturday sat, 7: sunday sun}
  homographs: may march mar mon wed sat sun first second third
  days_off: {-2: day_before_yesterday, -1: yesterday last_(night|evening),
    0: today tonight this_(morning|afternoon|evening), 1: tomorrow tmrw tmr tomoz,
    2: day_after_tomorrow}
  now: just_(now|happened) earlier same_day it_now right_(now|away) immediately asap
  which: {-1: last past previous, 0: this current, 1: next coming upcoming following}
  ahead: in
  offset: {-1: ago back, 1: from_(now|today)}
  shift: {-1: earlier before sooner, 1: later after from on today tomorrow starting}
  shifts: {-1: previous_day, 1: (next|following)_day, 7: after_next}
  holidays: christmas new_(year|years) easter thanksgiving halloween valentine(|s)
    (mother|father)(s|_s)_day end_of of_the_month
  on_day: the on

  day_parts: {0-12: am, 12-24: pm, 0-13: (in_the|this)_morning,
    11-20: (in_the|this)_afternoon, 15-25: (in_the|this)_evening, 18-30: at_night in_the_night tonight}
  day_parts_first: {0-13: (|in_the_|this_)morning, 11-20: (|in_the_|this_)afternoon,
    15-25: (|in_the_|this_)evening, 18-30: (|at_)night tonight}
  times: {"12:00": noon midday, "00:00": midnight}
  oclock: o_clock oclock
  at: at by until till around
  fractions: {15: quarter, 30: half}
  past: past after
  to: to till til before
  until: to through until till

  currency: dollar(|s) buck(|s) euro(|s) pound(|s) quid rupee(|s) r(o|)uble(|s) usd eur gbp
  currency_code: usd eur gbp
  cents: cent(|s) pence
  percent: percent per_cent
  money_fields: price(|s) amount balance total cost fee(|s) fare charge tax refund premium rent
    payment credit deposit
  length_fields: duration length wait eta delay
  count_fields: number num count quantity qty size total
  things: {minutes: minute(|s) min(|s), hours: hour(|s) hr(|s), days: day(|s), nights: night(|s),
    weeks: week(|s), fortnights: fortnight, weekends: weekend, whole_months: month(|s),
    years: year(|s), results: result(|s) option(|s) choice(|s) match(|es),
    people: people person(|s) guest(|s) adult(|s) passenger(|s) travel(|l)er(|s) rider(|s) party
      seat(|s) ticket(|s) of_us,
    rooms: room(|s), bedrooms: bed(|s) bedroom(|s), bathrooms: bath(|s) bathroom(|s),
    stars: star(|s) rating, stops: stop(|s) layover(|s) transfer(|s)}
  for: for (party|group)_of

  and: and
  or: or
  of: of in
  the: the
  rough: about around roughly approximately approx nearly almost under over before after within
    up_to at_(least|most) (more|less|fewer|later|earlier)_than
  between: between
  others: other others another else also both either alternative(|s|ly) cheap(er|est) earliest
    latest lowest highest range(|s) ranging versus vs compared previous(|ly) original(|ly) former
    difference instead
  example: e_._g eg for_(example|instance) such_as (look|looks|something|formatted)_like format
  fillers: uh uhh uhm um umm er erm ah hmm
  pauses: dash space and then
  corrections: no nope sorry wait actually rather i_mean(|t) make_(that|it) scratch_that correction
  negations: not instead_of rather_than
  as_in: as_in like_in for like
  unwritten: dash hyphen minus underscore dot period slash hash space at capital uppercase lowercase
    then and plus
  letters: {a: ay eh alpha alfa, b: bee be bravo, c: see sea cee charlie, d: dee delta, e: ee echo,
    f: ef eff foxtrot, g: gee golf, h: aitch haitch hotel, i: eye india, j: jay juliet juliett,
    k: kay kilo, l: el ell elle lima, m: em mike, n: en november, o: oh owe oscar, p: pee pea papa,
    q: cue queue quebec, r: ar are romeo, s: es ess sierra, t: tee tea tango, u: you uniform,
    v: vee victor, w: whiskey whisky double_(you|u), x: ex xray x_ray, y: why yankee,
    z: zee zed zulu, 1: won, 2: to too, 4: for, 8: ate, 9: niner}
  plain: i you he she it we they me my your our their his her its that these those there here is
    are was were be been has have had do does did will would can could should shall must if but so
    as with please thanks thank yes ok okay what which who when where how (how|what)_about
    good_(morning|afternoon|evening|night) sharp works sounds instead again too also each per just
    only monthly nightly daily weekly yearly once seize mars pour dent sextet out set due ll s t d re ve
