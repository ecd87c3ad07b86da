# What replacing needs to know about names. Words are compared without case or accents.

# Faker's lists of names, by the first word of a script's Unicode name. A name that none of them
# holds is taken for a family name of the first.
locales:
  LATIN: [en_US, es_ES, pt_BR, fr_FR, de_DE, it_IT, en_IN, pl_PL, nl_NL, tr_TR, en_GB, es_MX]
  CYRILLIC: [ru_RU, uk_UA]
  GREEK: [el_GR]
  ARMENIAN: [hy_AM]
  GEORGIAN: [ka_GE]
  ARABIC: [ar_AA, fa_IR]
  HEBREW: [he_IL]
  DEVANAGARI: [hi_IN]
  BENGALI: [bn_BD]
  GUJARATI: [gu_IN]
  TAMIL: [ta_IN]
  THAI: [th_TH]
  CJK: [zh_CN, zh_TW, ja_JP]
  KATAKANA: [ja_JP]
  HANGUL: [ko_KR]

# Scripts that write a family name of one sign, and the given name after it with no space.
joined: [CJK, HANGUL]

# Where names take endings, the vowels that are no part of a stem.
vowels:
  CYRILLIC: аеиоуыэюяь

# A name after one of these is a member of staff's, unless the caller has it.
titles: >
  dr dra drs doctor doctora doutor doutora docteur docteure doktor prof professor profesor profesora
  professora professeur nurse enfermera enfermero enfermeira enfermeiro infirmière dentist
  доктор доктора доктору доктором докторе врач врача врачу врачом враче

particles: de del della der den di da das do dos du la las le los van von zu y e al el bin ibn

# The start of words by which the last four digits of a longer number are given.
endings: >
  ending ends last termina acaba últim ultim final finit dernier dernièr endet endung letzte
  оканчива заканчива последни

# Names of letters that are not Latin. Those of Latin letters are with the language's values.
letters: {бэ: б, вэ: в, гэ: г, дэ: д, жэ: ж, зэ: з, ка: к, эль: л, эл: л, эм: м, эн: н, пэ: п,
  эр: р, эс: с, тэ: т, эф: ф, ха: х, цэ: ц, че: ч, ша: ш, ща: щ}

# These follow a family name of one sign.
honorifics: 先生 女士 小姐 太太 さん 様 씨 님

# The start of words with which a caller is asked for their name, or gives it.
naming: >
  name surname spell speaking i'm nombre apellido llam soy nome sobrenome chamo sou nom prénom
  appelle heiß vorname nachname имя фамили зовут

# Cyrillic in Latin letters, and what makes the other spellings of a name equal to that, in order.
romanised: {а: a, б: b, в: v, г: g, д: d, е: e, ё: e, ж: zh, з: z, и: i, й: y, к: k, л: l, м: m,
  н: "n", о: o, п: p, р: r, с: s, т: t, у: u, ф: f, х: kh, ц: ts, ч: ch, ш: sh, щ: shch, ъ: "",
  ы: y, ь: "", э: e, ю: yu, я: ya, і: i, ї: yi, є: ye}
spelt_alike: {"s[hc]?ch": sh, "t?ch": "4", kh: h, "t[sz]|c": s, x: ks, "w|ff$": v, ph: f, ou: u,
  "[yj]": i, "i[eo]": e, '(.)\1': '\1', "er$": r}
