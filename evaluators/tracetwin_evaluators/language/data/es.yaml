values:
  endings: o a os as
  numbers: {0: cero, 1: uno un una, 2: dos, 3: tres, 4: cuatro, 5: cinco, 6: seis, 7: siete, 8: ocho,
    9: nueve, 10: diez, 11: once, 12: doce, 13: trece, 14: catorce, 15: quince, 16: dieciséis,
    17: diecisiete, 18: dieciocho, 19: diecinueve, 20: veinte, 21: veintiun(o|a|), 22: veintidós,
    23: veintitrés, 24: veinticuatro, 25: veinticinco, 26: veintiséis, 27: veintisiete,
    28: veintiocho, 29: veintinueve, 30: treinta, 40: cuarenta, 50: cincuenta, 60: sesenta,
    70: setenta, 80: ochenta, 90: noventa, 100: cien ciento, 200: doscient~, 300: trescient~,
    400: cuatrocient~, 500: quinient~, 600: seiscient~, 700: setecient~, 800: ochocient~,
    900: novecient~}
  ordinals: {1: primer(o|a|), 2: segund(o|a), 3: tercer(o|a|)}
  scales: {1000: mil, 1000000: millón millones}
  ordinal_endings: º ª ro er do
  repeats: {2: doble, 3: triple}
  point: coma punto
  article: un una uno
  some: {2: par_de}

  months: {1: enero ene, 2: febrero feb, 3: marzo mar, 4: abril abr, 5: mayo may, 6: junio jun,
    7: julio jul, 8: agosto ago, 9: septiembre sep sept setiembre, 10: octubre oct,
    11: noviembre nov, 12: diciembre dic}
  weekdays: {1: lunes, 2: martes, 3: miércoles, 4: jueves, 5: viernes, 6: sábado, 7: domingo}
  homographs: mar ago primer(o|a|) segund(o|a) tercer(o|a|)
  days_off: {-2: anteayer antier antes_de_ayer anteanoche, -1: ayer anoche,
    0: hoy esta_(mañana|tarde|noche), 1: mañana, 2: pasado_mañana}
  now: ahora ahorita mismo_día cuanto_antes hace_un_(rato|momento)
  which: {-1: pasad(o|a) anterior, 0: este esta, 1: próxim(o|a) que_(viene|entra) siguiente}
  ahead: en dentro_de
  behind: hace
  offset: {-1: atrás}
  shift: {-1: antes, 1: después más_tarde a_partir}
  shifts: {-1: día_anterior, 1: día_siguiente}
  holidays: navidad nochebuena nochevieja año_nuevo semana_santa pascua (fin|final|finales)_de_mes
  on_day: el del al día

  day_parts: {0-12: am, 12-24: pm, 0-13: (de|por|en)_la_(mañana|madrugada), 11-16: del_mediodía,
    12-22: (de|por|en)_la_tarde, 18-30: (de|por|en)_la_noche}
  day_parts_first: {0-13: (por_la|en_la|esta)_mañana, 12-22: (por_la|en_la|esta)_tarde,
    18-30: (por_la|en_la|esta)_noche}
  times: {"12:00": mediodía, "00:00": medianoche}
  oclock: en_punto
  at_hour: (a|para|son|sobre|hasta|de|desde)_las a_la es_la
  at: las
  fractions: {15: cuarto, 30: media}
  plus: y con
  minus: menos
  to: para para_las
  until: a al hasta

  currency: dólar(|es) euro(|s) peso(|s) libra(|s) soles usd eur mxn
  cents: centavo(|s) céntimo(|s)
  percent: por_ciento
  money_fields: precio importe monto saldo total cost(o|e) tarifa
  count_fields: número cantidad
  things: {minutes: minuto(|s), hours: hora(|s) h hs, days: día(|s), nights: noche(|s),
    weeks: semana(|s), weekends: fin_de_semana, whole_months: mes(|es), years: año(|s),
    results: resultado(|s) opción opciones,
    people: persona(|s) adulto(|s) huésped(|es) pasajero(|s) viajero(|s) asiento(|s) plaza(|s)
      billete(|s) boleto(|s) entrada(|s),
    rooms: habitación habitaciones, bedrooms: dormitorio(|s) cama(|s), bathrooms: baño(|s),
    stars: estrella(|s), stops: escala(|s) parada(|s)}
  for: para somos

  and: y con
  or: o u
  of: de del
  the: el la los las
  rough: unos unas aproximadamente casi alrededor_de cerca_de (más|menos)_de (antes|después)_de
    al_menos
  between: entre
  others: otr~ también ambos ambas alternativa(|s) (más|menos)_(barat|car)~ anterior original diferencia
  example: por_ejemplo p_._ej formato
  fillers: eh em ehm mmm pues
  pauses: guion espacio y luego
  corrections: no perdón perdone digo mejor mejor_dicho quiero_decir espere espera
  negations: no en_(vez|lugar)_de
  as_in: de como como_en
  unwritten: guion bajo punto barra espacio arroba mayúscula minúscula luego y
  letters: {b: be, c: ce, d: de, f: efe, g: ge, h: hache, j: jota, k: ka, l: ele, m: eme, n: ene,
    p: pe, q: cu, r: erre ere, s: ese, t: te, v: uve ve, w: uve_doble doble_(u|ve), x: equis,
    y: i_griega ye, z: zeta}
  plain: yo usted me mi su sus le lo se te tu que es son está están hay ha he tiene tengo quiero
    por por_favor sí pero si como cuál gracias vale bien muy ya ten buenas_(tardes|noches)
    buenos_días cada
