password: mot(|s)_(de_passe|secret) mdp (phrase|réponse)_(secrète|de_(passe|sécurité|récupération))
  nom_de_jeune_fille clé_(wi_fi|wpa|de_sécurité|api)
code: nip cryptogramme
  code_(secret|confidentiel|sms|à_usage_unique|de_(sécurité|vérification|validation|connexion)|d_(accès|activation|authentification))
  sécurité_sociale sécu assurance_sociale compte_bancaire (le|un|mon|votre)_rib chiffres_au_(dos|verso)
  code_(de_(|la_|ma_|votre_)carte|d_entrée|du_portail|de_la_porte) digicode
security_question: premier_animal question_(secrète|de_sécurité)
  premi(er|ère)_(école|voiture|professeur) d_enfance
any_code: code
near_secret: (le|du|un)_message texto envoyé code(|s) chiffre(|s) sécur* secr(et|ète) vérifi* animal
  au_dos verso préféré* reçu* appli* derrière identité
card: (numéro|numéros|chiffres|coordonnées)_de_(|la_|votre_|ta_|ma_)carte seize_chiffres
any_card: carte
card_end: derniers termin* expir* validité
other_number: commande réservation confirmation référence suivi contrat facture vol chambre produit
  promo* réduction cadeau dossier erreur postal compte identifiant téléphone client fidélité modèle
  série pièce compteur année
amount: combien montant payer prix
is: est était sont soit sera serait en par dit
frame: le la les l un une mon ma mes votre c_est c_était est ce ça oui ouais non d_accord bien_sûr
  bon alors euh ben ah ok merci s_il_(vous|te)_plaît pardon je_(crois|pense)(|_que) et puis ou mais
  voilà voici un_(instant|moment) une_seconde attendez nouveau nouvelle que je_veux mettez bonjour
  au_revoir annuler aide conseiller je_(|ne_)sais_(pas|plus)
state: pas ne incorrect* correct* invalide valide expiré* bloqué* faux erroné* refusé* trop très
  obligatoire nécessaire requis différent* oublié*
goes_on: continuez allez_y poursuivez suite suivant(|s) reste à_nouveau de_nouveau répét* réessay*
  encore je_vous_écoute ne_correspond_pas incorrect*
request: s_il_vous_plaît veuillez besoin dites donnez indiquez saisissez quel(|le) pouvez pourriez

name: nom(|s) prénom(|s) appelez_vous vous_appelez à_qui_(ai|est|je) épel*
birth: naissance né(|e)_le êtes_vous_né(|e) anniversaire
phone: téléphone portable joindre rappel(er|ez) mon_numéro
email: courriel mail
street: où_(|devons_nous_|dois_je_|faut_il_)(|l_|le_|la_|vous_)(envoy|livr|expédi)*
  adresse domicile habit(e|ez|ons)
postcode: code_postal
person_id: passeport permis immatriculation identifiant (carte|pièce)_d_identité
  numéro_(|de_|d_)(client|adhérent|patient|compte|assuré|abonné|fiscal|membre)
my_name: (m|s)_appelle (nom|prénom)(|_de_famille|_complet)_(|c_)est au_nom_de
i_am: je_suis ici moi_c_est
it_is: c_est
title: mme mlle monsieur madame mademoiselle
before_a_name: bonjour merci femme mari épouse fils fille mère père frère sœur cher chère
street_before: rue avenue boulevard bd allée impasse chemin quai place route cours
unit: appartement appt étage bâtiment
at: arobase
dot: point tiret(|_bas)
name_field: prénom nom_(complet|de_famille|(|du_)(client|patient))
name_of: nom_(du|de_la|de_l) s_appelle_(le|la|l)
any_name: nom
bank: banc* banque rib
account: compte
open_code: code_(promo*|de_(réduction|suivi)|(|d_)erreur)
surname: prénom nomdefamille
access: connecter connexion clé
text_message: sms texto
verified: vérifiée(|s) authentifié* débloqué*
to_a_phone: sur_(votre|ton|le)_(téléphone|portable)
a_user: utilisateur(|s) utilisatrice compte
account_number: numéro_de_compte
after_a_name: à_l_appareil
opening: (|dé)verrouill* cadenas serrure digicode
measure: quand heure date jour âge taille poids surface kilo* loyer revenu(|s) salaire budget solde
  plafond train bus
open_question: qui
