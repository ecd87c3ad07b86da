values:
  endings: os as
  numbers: {0: zero, 1: um uma, 2: dois duas, 3: três, 4: quatro, 5: cinco, 6: seis, 7: sete,
    8: oito, 9: nove, 10: dez, 11: onze, 12: doze, 13: treze, 14: catorze quatorze, 15: quinze,
    16: dez(e|a)sseis, 17: dez(e|a)ssete, 18: dezoito, 19: dez(e|a)nove, 20: vinte, 30: trinta,
    40: quarenta, 50: cinquenta, 60: sessenta, 70: setenta, 80: oitenta, 90: noventa,
    100: cem cento, 200: duzent~, 300: trezent~, 400: quatrocent~, 500: quinhent~, 600: seiscent~,
    700: setecent~, 800: oitocent~, 900: novecent~}
  ordinals: {1: primeir(o|a), 2: segundo, 3: terceir(o|a)}
  scales: {1000: mil, 1000000: milhão milhões}
  ordinal_endings: º ª
  oh: {6: meia}
  point: vírgula ponto
  article: um uma

  months: {1: janeiro jan, 2: fevereiro fev, 3: março mar, 4: abril abr, 5: maio mai, 6: junho jun,
    7: julho jul, 8: agosto ago, 9: setembro set, 10: outubro out, 11: novembro nov, 12: dezembro dez}
  weekdays: {1: segunda(|_feira), 2: terça(|_feira), 3: quarta(|_feira), 4: quinta(|_feira),
    5: sexta(|_feira), 6: sábado, 7: domingo}
  homographs: dez mar ago set out segunda quarta quinta sexta primeir(o|a) segundo terceir(o|a)
  days_off: {-2: anteontem, -1: ontem, 0: hoje esta_(manhã|tarde|noite), 1: amanhã,
    2: depois_de_amanhã}
  now: agora mesmo_dia imediatamente
  which: {-1: passad(o|a) últim(o|a), 0: (|n|d)est(e|a) (n|d)ess(e|a), 1: próxim(o|a) que_vem}
  ahead: em daqui_a dentro_de
  behind: há faz
  offset: {-1: atrás}
  shift: {-1: antes, 1: depois mais_tarde}
  shifts: {-1: dia_anterior, 1: dia_seguinte}
  holidays: natal ano_novo páscoa carnaval (fim|final)_do_mês
  on_day: dia

  day_parts: {0-13: (da|de|pela)_(manhã|madrugada), 12-21: (da|de|à)_tarde, 18-30: (da|de|à)_noite}
  day_parts_first: {0-13: (de|pela|esta)_manhã, 12-21: (de|à|esta)_tarde, 18-30: (de|à|esta)_noite}
  times: {"12:00": meio_dia, "00:00": meia_noite}
  oclock: em_ponto
  at: às à das pelas são
  fractions: {15: quarto um_quarto, 30: meia}
  plus: e
  minus: menos
  to: para pras
  until: a até ao

  currency: real reais euro(|s) dólar(|es) brl eur usd
  cents: centavo(|s) cêntimo(|s)
  percent: por_cento
  money_fields: preço valor saldo total custo taxa tarifa
  count_fields: número quantidade
  things: {minutes: minuto(|s) min, hours: hora(|s) h hs, days: dia(|s), nights: noite(|s) diária(|s),
    weeks: semana(|s), weekends: (fim|final)_de_semana, whole_months: mês meses, years: ano(|s),
    results: resultado(|s) opção opções,
    people: pessoa(|s) adulto(|s) hóspede(|s) passageiro(|s) lugar(|es) assento(|s) bilhete(|s)
      ingresso(|s) passage(m|ns),
    rooms: quartos, bedrooms: cama(|s) dormitório(|s), bathrooms: banheiro(|s),
    stars: estrela(|s), stops: escala(|s) parada(|s)}
  for: para pra somos

  and: e
  or: ou
  of: de do da
  the: o a os as no na
  rough: uns umas aproximadamente quase cerca_de por_volta_d(e|as) (mais|menos)_de
    (antes|depois)_d(e|as) pelo_menos
  between: entre
  others: outr(o|a|os|as) também ambos ambas alternativa(|s) mais_(barat|car)(o|a) anterior original
    diferença
  example: por_exemplo formato
  fillers: hum ahn ãh eh né
  pauses: traço espaço e depois
  corrections: não desculpe desculpa digo aliás quer_dizer ou_melhor melhor espera
  negations: não em_vez_de ao_invés_de
  as_in: de como
  unwritten: traço hífen ponto barra espaço arroba maiúscula minúscula depois e
  letters: {b: bê, c: cê, d: dê, f: efe, g: gê, h: agá, j: jota, k: cá capa, l: ele, m: eme, n: ene,
    p: pê, q: quê, r: erre, s: esse, t: tê, v: vê, w: dáblio, x: xis, y: ípsilon, z: zê}
  plain: eu você me meu minha seu sua se que está estão foi tem tenho quero com por por_favor sim
    mas como qual obrigad(o|a) bem muito já nos boa_(tarde|noite) bom_dia cada
