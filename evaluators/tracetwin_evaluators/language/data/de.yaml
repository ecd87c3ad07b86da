values:
  endings: e er en em es
  compounds: de
  numbers: {0: "null", 1: eins ein ein~, 2: zwei zwo, 3: drei, 4: vier, 5: fünf fuenf, 6: sechs,
    7: sieben, 8: acht, 9: neun, 10: zehn, 11: elf, 12: zwölf zwoelf, 20: zwanzig, 30: dreißig,
    40: vierzig, 50: fünfzig, 60: sechzig, 70: siebzig, 80: achtzig, 90: neunzig}
  ordinals: {1: erst~, 2: zweit~, 3: dritt~, 4: viert~, 5: fünft~, 6: sechst~, 7: siebt~, 8: acht~,
    9: neunt~, 10: zehnt~, 11: elft~, 12: zwölft~}
  scales: {100: hundert, 1000: tausend, 1000000: million(|en)}
  ordinal_endings: te ten ter
  repeats: {2: doppel zweimal, 3: dreimal}
  point: komma
  article: ein ein~

  months: {1: januar jan jänner, 2: februar feb, 3: märz mär maerz, 4: april apr, 5: mai,
    6: juni jun, 7: juli jul, 8: august aug, 9: september sep sept, 10: oktober okt,
    11: november nov, 12: dezember dez}
  weekdays: {1: montag, 2: dienstag, 3: mittwoch, 4: donnerstag, 5: freitag, 6: samstag sonnabend,
    7: sonntag}
  homographs: erst~ zweit~ dritt~
  days_off: {-2: vorgestern, -1: gestern gestern_morgen, 0: heute heute_morgen, 1: morgen morgen_früh,
    2: übermorgen}
  now: jetzt sofort gerade_eben vorhin selben_tag
  which: {-1: letzt~ vergangen~ vorig~, 0: dies~, 1: nächst~ kommend~}
  ahead: in
  behind: vor
  shift: {-1: früher vorher davor, 1: später danach}
  shifts: {-1: vortag, 1: (nächsten|folgenden)_tag, 7: übernächst~}
  holidays: weihnachten heiligabend silvester neujahr ostern pfingsten monatsende ende_des_monats
  on_day: am den dem der vom zum

  day_parts: {0-13: morgens früh vormittags am_(morgen|vormittag), 11-15: mittags,
    12-20: nachmittags am_nachmittag, 15-25: abends am_abend, 18-30: nachts in_der_nacht}
  day_parts_first: {0-13: morgens früh vormittag(|s) (am|heute)_morgen morgen_früh,
    12-20: nachmittag(|s), 15-25: abend(|s), 18-30: nacht(|s)}
  times: {"12:00": mittag, "00:00": mitternacht}
  oclock: uhr
  at: um gegen ab bis
  fractions: {15: viertel}
  into_hour: {15: viertel, 30: halb, 45: dreiviertel drei_viertel}
  past: nach
  to: vor
  until: bis

  currency: euro(|s) dollar franken pfund eur usd chf
  cents: cent rappen
  percent: prozent
  money_fields: preis betrag saldo summe kosten gebühr
  count_fields: anzahl menge
  things: {minutes: minute(|n) min, hours: stunde(|n), days: tag(|e|en), nights: nacht nächte(|n),
    weeks: woche(|n), weekends: wochenende, whole_months: monat(|e|en|s), years: jahr(|e|en),
    results: ergebnis(|se) option(|en) treffer,
    people: person(|en) leute erwachsene(|n) gast gäste passagier(|e) platz plätze ticket(|s)
      karte(|n),
    rooms: zimmer, bedrooms: schlafzimmer bett(|en), bathrooms: bad bäder badezimmer,
    stars: stern(|e|en), stops: stopp(|s) zwischenstopp(|s)}
  for: für

  and: und
  or: oder
  of: des im
  the: der die das den dem
  rough: etwa ungefähr circa ca rund fast gegen unter über (mehr|weniger)_als bis_zu mindestens
    höchstens
  between: zwischen
  others: ander~ weiter~ auch beide(|n) alternativ(|e|en) günstig(st|er)~ früheste(|n) bisherig~
    ursprünglich(|e|en) differenz
  example: zum_beispiel z_._b beispielsweise format
  fillers: äh ähm öh hm
  pauses: strich bindestrich und dann
  corrections: nein nee entschuldigung ich_meine lieber doch besser moment quatsch
  negations: nicht statt anstatt
  as_in: wie
  unwritten: strich bindestrich unterstrich minus punkt leerzeichen at groß klein dann und
  letters: {a: anton, b: be berta, c: ce cäsar, d: de dora, e: emil, f: ef friedrich, g: ge gustav,
    h: ha heinrich, i: ida, j: jot julius, k: ka kaufmann, l: el ludwig, m: em martha,
    n: en nordpol, o: otto, p: pe paula, q: ku quelle, r: er richard, s: es samuel, t: te theodor,
    u: ulrich, v: vau viktor, w: we wilhelm, x: ix xanthippe, y: ypsilon, z: zett zacharias}
  plain: ich sie wir er es ihr ihre ihnen mein meine mir ist sind war wird hat habe haben kann
    möchte mit von zu an auf bei ja aber so wenn was bitte danke gut hier pro je passt
    guten_(morgen|tag|abend)
