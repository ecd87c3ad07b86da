says:
  yes: Ja.
  no: Nein.
  go_ahead: Ja, bitte machen Sie das.
  waits: In Ordnung.
  cannot_answer: Tut mir leid, das kann ich nicht beantworten.
  facts: {family: "Mein Nachname ist {value}.", name: "Ich heiße {value}.",
    birth: "Mein Geburtsdatum ist {value}.", email: "Meine E-Mail-Adresse ist {value}.",
    phone: "Meine Telefonnummer ist {value}.", zip: "Meine Postleitzahl ist {value}.",
    address: "Meine Adresse ist {value}.", id: "Die Nummer ist {value}."}
  one_more_thing: [Noch etwas., Ich habe noch ein Anliegen.]
  cross_talk: ["warte, leg das bitte hin", "nein, nicht du, ich telefoniere", mach mal die Tür auf]
  cuts_in: ["Moment, Moment,", "Entschuldigung, kurz dazwischen,"]
  symbols: {"@": at, ".": Punkt}
filler: >
  aber als am an angeben auch auf aus bei benötig* bestätig* bin bitte brauch* da danke dann darf das
  dass dein* dem den denn der des die dies* dir du ein(|e|em|en|er) einmal entschuldigung er es etwas
  für gab geben genau* gern(|e) gibt gut habe(|n) hallo hat hätte* helfen ich ihnen ihr* im in
  ist ja jemand jetzt kann(|st) könn* kurz laute(t|n) mal mein* mich mir mit mitteilen möchte* nein
  nennen nicht noch nur ob oder sagen sehr sich sie sind so soll teilen um und uns vielen vollständig*
  vom von vor war(|en) was welche* wer werden wie wir wird wissen wollen wurde* würde* zu zum zur
meanings:
  id: nummer(|n) nr referenz kennung
  name: name(|n) vor_und_nachname(|n) heiße(|n)
  given name: vorname(|n)
  family name: (nach|familien)name(|n)
  birth: geburts(datum|tag) geboren
  email: e_mail_adresse mailadresse
  address: adresse anschrift
  zip: postleitzahl plz
  phone: (telefon|handy|ruf|mobil|rückruf)nummer telefon
  password: passwort kennwort
  card: (|kredit)karte
  card id: (|kredit)kartennummer
  user: kunde(|n) benutzer
  user id: (kunden|konto|mitglieds)nummer benutzername(|n)
  reservation: buchung(|en) reservierung(|en)
  reservation id: (buchungs|reservierungs|bestätigungs)(nummer|code)
  order: bestellung(|en)
  order id: (bestell|auftrags)nummer
  policy: police vertrag
  policy id: (policen|vertrags|versicherungs|versicherungsschein)nummer
  claim: schaden(|sfall)
  claim id: schaden(|s)nummer
  appointment: termin(|e|s)
  when: wann datum tag uhrzeit
  where: wo ort
  why: warum weshalb wieso grund
  count: wie_viele anzahl
  amount: wie_viel betrag
  describe: was_(ist_|)passiert beschreib* schilder* problem
  injury: verletz*
  pay: (|be)zahl(en|ung|t)
  change: (|ge)änder* aktualisier*
  cancel: storn* kündig* absag*
  happen: passiert geschah geschehen
  other: ander*
  new: neu(|e|em|en|er|es)
vague: art gesamt aktuell unfall
joins: und sowie
alternatives: oder
preambles: um damit bevor wenn falls sobald zur
asides: damit für um zum_beispiel
questions: was wann wo wie wer welche* gab gibt ist wurde haben
greetings: hallo guten_(tag|morgen|abend) moin servus
prepositions_of_place: (in|bei|vor|an)(|_der|_dem) im am
answers:
  where: straße autobahn parkplatz kreuzung zu_hause
  why: weil wegen aufgrund grund
sound_alike: {zwei: drei, vierzehn: vierzig, fünfzehn: fünfzig, nein: neun, karte: warte}
rules:
  meanings:
    confirm: bestätig* zustimm* einverständnis
    identify: identi* authentifiz* verifiz*
    request: frag* erfrag* anfrag*
    human: mensch* mitarbeiter*
    recommend: empf(ehl|iehl)* vorschl* rat meinung
    invent: erfind*
    look: such* nachschlag*
    obtain: einhol* erfass*
    transfer: weiterleit* verbind*
    refund: (|rück)erstatt*
    book: buche(|n|st) reserviere(|n)
    before: bevor vor
    yes: ja
    explicit: ausdrücklich*
    fail: fehl*
  binding: muss(|t) müssen soll* darf(|st) dürfen kann nur nie(|mals) immer stets nicht kein*
