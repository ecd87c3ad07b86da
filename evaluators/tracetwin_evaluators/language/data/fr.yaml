values:
  numbers: {0: zéro, 1: un une, 2: deux, 3: trois, 4: quatre, 5: cinq, 6: six, 7: sept, 8: huit,
    9: neuf, 10: dix, 11: onze, 12: douze, 13: treize, 14: quatorze, 15: quinze, 16: seize,
    17: dix_sept, 18: dix_huit, 19: dix_neuf, 20: vingt, 30: trente, 40: quarante, 50: cinquante,
    60: soixante, 70: soixante_dix septante, 71: soixante_(et_|)onze, 72: soixante_douze,
    73: soixante_treize, 74: soixante_quatorze, 75: soixante_quinze, 76: soixante_seize,
    80: quatre_vingt(|s) huitante, 90: quatre_vingt_dix nonante, 91: quatre_vingt_onze,
    92: quatre_vingt_douze, 93: quatre_vingt_treize, 94: quatre_vingt_quatorze,
    95: quatre_vingt_quinze, 96: quatre_vingt_seize}
  ordinals: {1: premier première, 2: deuxième, 3: troisième}
  scales: {100: cent cents, 1000: mille, 1000000: million(|s), 1000000000: milliard(|s)}
  ordinal_endings: er re ère ème e
  repeats: {2: double, 3: triple}
  point: virgule
  article: un une

  months: {1: janvier janv, 2: février févr, 3: mars, 4: avril avr, 5: mai, 6: juin,
    7: juillet juil, 8: août, 9: septembre sept, 10: octobre oct, 11: novembre nov, 12: décembre déc}
  weekdays: {1: lundi, 2: mardi, 3: mercredi, 4: jeudi, 5: vendredi, 6: samedi, 7: dimanche}
  homographs: sept premier première deuxième troisième
  days_off: {-2: avant_hier, -1: hier, 0: aujourd_hui ce_(matin|soir) cet_après_midi, 1: demain,
    2: après_demain}
  now: maintenant tout_de_suite jour_même tout_à_l_heure
  which: {-1: dernier dernière passé(|e), 0: ce cette, 1: prochain(|e) suivant(|e)}
  ahead: dans d_ici
  behind: il_y_a
  shift: {-1: avant plus_tôt, 1: après plus_tard}
  shifts: {-1: veille, 1: lendemain, 2: surlendemain, 7: en_huit}
  holidays: noël nouvel_an pâques toussaint fin_(du|de)_mois
  on_day: le du au

  day_parts: {0-13: du_matin, 12-20: de_l_après_midi, 15-25: du_soir, 18-30: de_la_nuit}
  day_parts_first: {0-13: (|ce_)matin, 12-20: (|cet_)après_midi, 15-25: (|ce_)soir}
  times: {"12:00": midi, "00:00": minuit}
  oclock: heures_(pile|précises)
  at: à vers est dès
  fractions: {15: quart, 30: demi demie}
  plus: et
  minus: moins
  until: à au jusqu_au

  currency: euro(|s) dollar(|s) franc(|s) eur usd chf
  cents: centime(|s)
  percent: pour_cent
  money_fields: prix montant solde total coût frais tarif
  count_fields: nombre quantité
  things: {minutes: minute(|s) min, hours: heure(|s) h, days: jour(|s), nights: nuit(|s),
    weeks: semaine(|s), weekends: week_end, whole_months: mois mois_ci, years: an(|s) année(|s),
    results: résultat(|s) option(|s),
    people: personne(|s) adulte(|s) passager(|s) voyageur(|s) place(|s) billet(|s),
    rooms: chambre(|s), bedrooms: lit(|s), bathrooms: salle(|s)_de_bain(|s),
    stars: étoile(|s), stops: escale(|s) arrêt(|s)}
  for: pour

  and: et
  or: ou
  of: de du d
  the: le la les l
  rough: environ vers presque à_peu_près (plus|moins)_de avant après au_moins
  between: entre
  others: autre(|s) aussi également alternative(|s) moins_ch(er|ère) précédent(|e) initial(|e) différence
  example: par_exemple p_._ex format
  fillers: euh heu ben bah hum
  pauses: tiret espace et puis
  corrections: non pardon plutôt enfin je_veux_dire attendez en_fait
  negations: pas au_lieu_(de|du)
  as_in: comme
  unwritten: tiret point barre espace arobase majuscule minuscule puis et
  letters: {b: bé, c: cé, d: dé, f: effe, g: gé, h: ache, j: ji, k: ka, l: elle, m: emme, n: enne,
    p: pé, q: ku, r: erre, s: esse, t: té, v: vé, w: double_(v|vé), x: ixe, y: i_grec, z: zède}
  plain: je j vous nous il elle on me mon ma mes votre vos c s n ne se que qui des sont ai avez y en
    sur avec par oui mais si merci bien très s_il_vous_plaît chaque
