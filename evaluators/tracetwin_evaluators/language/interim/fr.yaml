says:
  yes: Oui.
  no: Non.
  go_ahead: Oui, allez-y, s'il vous plaît.
  waits: D'accord.
  cannot_answer: Désolé, je ne peux pas répondre à cela.
  facts: {family: "Mon nom de famille est {value}.", name: "Je m'appelle {value}.",
    birth: "Ma date de naissance est {value}.", email: "Mon e-mail est {value}.",
    phone: "Mon téléphone est le {value}.", zip: "Mon code postal est {value}.",
    address: "Mon adresse est {value}.", id: "Le numéro est {value}."}
  one_more_thing: [Encore une chose., J'ai aussi une autre demande.]
  cross_talk: ["attends, pose ça", "non, pas toi, je suis au téléphone", tu peux ouvrir la porte]
  cuts_in: ["attendez, attendez,", "pardon de vous couper,"]
  symbols: {"@": arobase, ".": point}
filler: >
  a ai aid* au aussi aux avant avec avez avoir besoin bien bonjour c ça ce cela ces cet cette
  communiqu* complet complète confirm* continuer d dans de des désolé(|e) détails dire dites donn*
  du elle en est et été être eu exact* faut fourni* il indiqu* information(|s) j je l la le les ma
  maintenant mais me merci mes moi mon n ne non nous on ou oui par parfait pas peux plaît plus pour
  pourr* pouvez précis* puis qu que quel(|le|s|les) quelqu qui quoi rappeler répéter s savoir se si
  sont souhait* suis sur t ta ton tout très tu un une vérifier veuillez veux vos votre voudr* voulez
  vous y
meanings:
  id: numéro(|s) référence identifiant
  name: nom(|s) nom_et_prénom prénom_et_nom m_appelle vous_appelez
  given name: prénom(|s)
  family name: nom_de_famille
  birth: date_de_naissance naissance anniversaire
  email: (|adresse_)(mail|e_mail|email|courriel) adresse_électronique
  address: adresse
  zip: code_postal
  phone: (|numéro_de_)(téléphone|portable)
  password: mot_de_passe
  card: carte(|s)
  user: utilisateur client
  user id: numéro_(|de_)(compte|client) numéro_d_adhérent nom_d_utilisateur
  reservation: réservation(|s)
  reservation id: (numéro|code)_de_confirmation
  order: commande(|s)
  policy: contrat police_d_assurance
  policy id: numéro_de_police
  claim: sinistre réclamation
  appointment: rendez_vous
  when: quand jour(|s) heure
  where: où_(est|était|étiez|cela|ça|êtes|a|s) lieu endroit
  why: pourquoi motif raison
  count: combien_de nombre_de quantité
  amount: combien montant
  describe: s_est_(|il_)passé décri* problème
  injury: bless*
  pay: paiement payer payé
  change: chang* modifi*
  cancel: annul*
  happen: arrivé produit passé
  other: autre(|s)
  new: nouve(au|aux|l|lle|lles)
vague: type moyen mode total actuel accident
joins: et ainsi_que
alternatives: ou
preambles: pour afin avant si une_fois
asides: pour afin associé* par_exemple
questions: quel* quand où comment qui combien est_ce y_a avez
greetings: bonjour bonsoir salut
prepositions_of_place: à au près_de devant
answers:
  where: rue avenue boulevard autoroute parking chez_moi
  why: parce_qu* car à_cause en_raison
sound_alike: {deux: douze, six: dix, treize: seize, cent: sans, carte: quatre}
rules:
  meanings:
    confirm: confirm* consentement accord
    identify: identi* authentifi* vérifi*
    request: demand*
    human: humain personne conseiller
    recommend: recommand* sugg* conseil(|s) avis
    invent: invent*
    look: cherch* recherch* consult*
    obtain: obten* recueill*
    transfer: transf*
    refund: rembours*
    book: réserve(|r|z)
    before: avant
    yes: oui
    explicit: explicite*
    fail: échec échou*
  binding: doi(s|t|vent) devez faut peu(x|t) pouvez seulement uniquement jamais toujours pas obligatoire
