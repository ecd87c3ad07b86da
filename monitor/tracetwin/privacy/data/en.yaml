password: pass_word(|s) pass_phrase passwd pwd pw psw pswd pass_key code_word
  (secret|security|memorable|safe|verbal|recovery|seed|backup)_(word|phrase|answer|place|key)(|s)
  api_key maiden_name psk (wi_fi|wireless|network|wpa|wep|licen(c|s)e|activation|encryption)_key
  (alarm|magic|duress|verification|challenge|pass)_(word|phrase)
  answer_to_(my|the|your)_(security|secret)_question
code: pin(|_code|_number) p_i_n pass_code c_v_(v|c)(|2) csc otp totp (2fa|mfa)(|_code) s_s_n
  (security|verification|one_time|1_time|authentication|authenticator|auth|access|login|sign_in|sms|reset|recovery|backup|activation|unlock|two_factor|secret|digit)_code(|s)
  social_security(|_number) (my|your)_social (social|national)_insurance(|_number) ni_number
  (digits|numbers|number|code)_on_the_back personal_identification_number iban
  (bank|checking|savings)_account_(number|no|details) bank_(account|details)
  routing_(number|no|and_(account|checking)) sort_code puk m_pin t_pin cv_2 cvn
  (gate|door|alarm|lock|entry|keypad|scratch|card|sec|text)_code combination_(for|to|of)
  scratch_(off|panel|strip) (lock|safe|box)_combination routing aba social_(is|number)
  (digits|numbers)_(by|next_to|beside)_the_signature banking_(number|code)
security_question: (the|your)_(word|phrase)_(you|that|we|on) first_(pet|car|school|teacher|concert)
  childhood_(pet|nickname|friend) security_question (grow|grew)_up first_(job|employer|boss|kiss)
  (school|team)_mascot
any_code: code
near_secret: (from|in)_the_(text|message) e_mailed (sent|send)_you (the|that|text)_message atm
  code(|s) digit(|s) secur* secret* verif* authenticat* texted sms token pet teacher mascot
  childhood grew_up first_(car|school|job|concert) favo(|u)rite memorable unlock keypad on_the_back
  log_in sign_in character(|s) sent arrive(|s|d) receive(|d) app fob signature flip combination
  (three|four|five|six|eight|3|4|5|6|8)_numbers (it_s|it_is|really)_you identity re_sent
card: (card|visa|mastercard|amex|debit|credit|cc)_(number|no|details|digits|info*) long_number
  (digits|number|numbers)_(on|of|from)_(the|your|my|that)_(front|card|(credit|debit|new|bank)_card)
  (sixteen|16)_digit(|s) (read|give|enter)(|_me|_out)_(the|your)_card
any_card: card(|s) visa mastercard amex
card_end: last_(four|4) end(s|ing) expir* valid_(until|through|thru)
other_number: order booking reservation confirmation reference ref tracking ticket claim policy
  invoice flight room seat item product promo* discount coupon voucher gift loyalty member* error
  status exit response area country dial* airport zip post(|al) postcode case account id user_name
  phone extension billing procedure diagnosis tax bar colo(|u)r dress sku library model serial part
  meter version year unit
amount: how_(much|many) amount pay price cost total quantity
is: is was are s be to as now reads says said (it|that)_s
frame: a an the my our your his her it its is was s i m am that this these those here there yes yeah
  yep yup no nope ok okay sure alright so well oh ah uh um er erm hmm hm mm please thanks thank_you
  sorry of_course certainly and then but or i_(think|believe|guess|mean) maybe probably should_be
  would_be must_be let_me_(see|check|look|think) let_s_(see|try) hold_on hang_on
  (one|a|just_a)_(sec|second|moment|minute) wait ready done got_it found_it
  here_(it_is|you_go|we_go) try use (make|set|change)_it(|_to) (i_d|i_would)_like i_want i_said
  again actually new old it_(says|reads) all_(lower_case|caps|one_word) no_spaces with_a_capital
  hello hi bye goodbye cancel stop help agent operator representative human skip what why pardon
  repeat nothing none never_mind forgot forgotten i_do(n_t|_not)_(know|remember) no_idea not_sure
  (has|have|did)(n_t|_not)_(come|arrived|arrive|got|get|received|receive)(|_it|_through|_one|_anything)(|_yet)
state: not no never wrong incorrect invalid correct right still reset stolen broken different
  secure private already expired expiring locked blocked required needed missing working failing
  weak strong too very being changed updated saved set rejected accepted compromised
  case_sensitive valid empty optional unknown forgotten lost safe then null none true false
goes_on: go_(on|ahead) continue carry_on keep_going next rest remaining again repeat once_more
  one_more_time re_enter retry mm_hm(|m) uh_huh so_far listening take_your_time when(|ever)_you_re_ready
  (didn_t|did_not|doesn_t|does_not)_(match|work|catch|get) incorrect invalid second_half
request: please provide need tell_me give_me enter spell confirm say type read what which may_i
  can_(i|you) could_(i|you)

name: name(|s) surname who_(am_i|s_this|is_this|is_calling|s_calling) spell* speaking_(to|with)
  whose card_holder be_addressed who_(are_you|you_are|am_i_helping) and_you_are
birth: birth* born d_o_b d.o.b
phone: (|tele|cell)phone mobile cell call_back (my|contact|best)_number whatsapp
  (call|text|reach|ring|get|contact)_(me|you|him|her)
email: e_mail
street: where_(should|shall|can|do)_(we|i)_(send|mail|post|bring) address live(|s|d) living ship*
  deliver* street reside* find_you pick(|ing)_you_up
postcode: zip(|_code) post(|al)_code
person_id: passport licen(c|s)e(|_plate) (number|registration)_plate user_(name|id) login handle mrn
  (member*|patient|customer|client|account|employee|student|subscriber|insurance|medicare|medicaid|nhs|loyalty|rewards|flyer|tax|taxpayer|national|record|chart|badge|identity|identification)_(id|number|no)
  tax_ref* (the|your)_reg(|istration) badge id_(card|number) medical_record plate gamer_tag screen_name nick_name
  (insurance|health|member*|id|library|loyalty)_card
my_name: (|sur)name(|s)(|_on_the_account|_on_the_card|_on_the_booking|_on_my_account)_(s|is|are|was|would_be|should_be|will_be)
  i_go_by under_the_name(|_of) i_m_called
i_am: i_m i_am this_is
it_is: it_s it_is call_me that_s (it|that)_(s|is|should_be|will_be)_under
title: mr mrs ms mx dr prof
before_a_name: wife husband partner son daughter child kid mother mom mum father dad brother
  sister friend cousin aunt uncle niece nephew grand* colleague coworker boss neighbo(|u)r
  fianc(e|ee) girlfriend boyfriend companion roommate doctor speaking_(to|with) on_behalf_of named
  miss hi hello hey dear thanks thank_you welcome(|_back) goodbye sorry morning afternoon regards
  sincerely cheers name_(to|from)
for_a_person: for under by ask tell
named_thing: product item company business file tool plan hotel street city brand airport user
before_a_thing: a an the my our your in at via near into through st saint san santa
  (fly*|fli*|trip|go*|travel*|mov*|ship*|back|way)_(to|from)
street_after: street avenue road boulevard lane terrace crescent parkway highway ave blvd ln
maybe_street_after: st rd dr drive way court ct place pl circle square close trail loop plaza row
  gardens grove pkwy hwy
unit: suite ste apt apartment unit flat floor p_o_box p.o._box
at: at
dot: dot underscore dash hyphen
never_a_name: a about actually afraid after again agent all already alright also am an and angry
  another any anyone anyway are as assistant at available aware back bad be because been before
  being birth booking born both but by bye call called caller calling can cannot card certainly
  claim code company confirm correct could customer date details did dob doctor does don done dot
  double dr each email everyone fine first for free friday from full glad going good goodbye got
  great guest had happy has have having he hello help her here hey hi him his home how i id if in
  insurance interested is it its just know last late let like listed ll looking m maam mad madam
  many me member middle mine miss misspelled monday mr mrs ms much my myself name named names need
  never new nice no none not nothing now null number of oh ok okay on one only or order other our
  passenger patient perfect phone please policy pretty quite re ready really regarding reservation
  right s sad safe said same saturday service she should sick since sir so some sorry speaking
  spelled spelt still stuck such sunday super support sure surname system t team than thank thanks
  that the their them then there these they this those though thursday to today tomorrow too
  totally trying tuesday two uh um under unhappy unknown unsure up upset urgent us user using ve
  very want wanted was we wednesday well were what when where which while who why with would wrong
  yeah yes yesterday yet you your zip
name_or_word: amber an angel april art ash august autumn baker ball banks barber bay bell berry
  best bill bird bishop black blue bob bond book booker box bridge bright brook brooks brown bush
  butler can carol carpenter case cash chance chase chat chip church clay cliff close cook cross
  crystal daisy dawn day dean do drew early east english faith fast field fields fisher flood ford
  forest fox frank free french gates gene glass gold golden good grace grant gray green grey guard
  guy hall hand hazel he head heath hill holly hope house hunt hunter iris ivy jack jade joy june
  key king knight lake lamb lane law light lily little long love low ma major man march mark marsh
  max may mile miles mills min moon more north olive page park pat pearl penny pike pool porter
  post power price ray reed rice rich river rob rock rose ruby rush sandy savage sharp short
  silver sky small snow so son south spring star steel sterling stone storm strong sue summer sun
  swift to van victor violet voice wade walker wall ward waters weeks wells west white will winter
  wise wolf wood woods young bin da de del della der di du el la le von al
place_or_firm: air airlines airport airways america american angeles bank basic beach business
  center centre city class club coast college county cross east eastern economy express farm fort
  francisco group health hospital hotel inc international island kingdom lake las llc los ltd mall
  max medical motors mount national north pacific pay plan plus police premium pro saint san santa
  school south st standard state states station store time union united university valley vegas
  visa west york avenue boulevard court drive lane parkway road square street
post_box: p_o_box p.o._box
lives_on: live(|s|d)_on living_on
name_of: name_of_(the|that|this|a|your)
any_name: name
thing_field: car vehicle make model brand product device drug medication dish hotel airline
bank: bank* routing sort_code iban checking savings aba direct_(debit|deposit) wire ach
account: account acct
open_code: (promo*|coupon|discount|referral|error|status|tracking|product)_code
  (model|serial|part|batch|lot)_(number|code)
surname: surname lastname familyname
access: log(|ged|ging)_(in|on|into) sign(|ed|ing)_(in|on|into) locked_out unlock credentials creds
  key token secret wi_fi wireless hotspot pass
text_message: text(|ed) sms authenticator
verified: verified authenticated (that|it)_matches (that|it)_s_a_match through_security unlocked
  identity_(is_)confirmed (right|correct)_answer
to_a_phone: (to|on)_(your|the|that)_(|cell_|mobile_)(phone|mobile|cell)
i_am_at: (i_m|i_am|we_re|we_are|live|living|staying|me_up|moved)_(at|to)
a_user: user(|s) account(|s) member(|s) customer(|s) patient(|s) profile(|s) people client(|s)
  employee student
feast: christmas halloween new_year* valentine* boxing_day leap_day independence_day
account_number: (account|acct)_(number|no)
after_a_name: is_(my|the)_name s_the_name
opening: (|un)lock(|s|ed|box) padlock keypad key_safe (|dis)arm(|s|ed) (burglar|house|false|the)_alarm
  (punch|key)_in buzzer
measure: when time date day month age old long far size height weight width length area footage
  square distance mile* kilo* speed reading score rating rent income salary earn* budget balance
  limit deposit rate percent* capacity port build train bus route
which: which
open_question: who(|m|se) what_(should|shall|do|did|would|can|may)_(i|we)
any_id: id
what_do_you: what_(do|did)_you_(say|tell|type|enter|press)
