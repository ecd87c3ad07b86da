password: (|kunden|online|service|telefon)(pass|kenn)w(ort|orts|ortes|örter)
  (geheim|code|losungs|sicherheits)wort passphrase sicherheitsantwort (mädchen|geburts)name(|n)
  (wlan|netzwerk|api|lizenz)_schlüssel
code: geheim(zahl|nummer|code) (m|sms_|push|photo|die_|ihre_|meine_|eine_)tan (karten|)prüf(nummer|ziffer|zahl)
  (sicherheits|bestätigungs|verifizierungs|einmal|zugangs|freischalt|aktivierungs|sms_)code
  (sozial|renten)versicherungsnummer bankverbindung kontonummer bankleitzahl
  (ziffern|zahlen)_auf_der_rückseite hinten_auf_(der|ihrer)_karte
security_question: erste(s|n)_haustier* sicherheitsfrage erste(|s|n|r)_(schule|auto|lehrer*)
  aufgewachsen
any_code: code
near_secret: (drei|vier|fünf|sechs|acht)stellig* nachricht geschickt gesendet code(|s) ziffer(|n)
  stell(ig*|en) sicherheit* geheim* verifizier* haustier* rückseite lieblings* sms erhalten bekommen
  app hinten identität
card: (|kredit|debit)karten(nummer|daten) nummer_(auf_|)(der|ihrer|meiner)_(|kredit)karte
any_card: (|kredit|debit)karte
card_end: letzten ende(t|nd) ablauf* gültig*
other_number: bestell* buchung* auftrag* reservierung* referenz* sendung* vertrag* rechnung* flug*
  zimmer* artikel* rabatt* gutschein* fehler* postleitzahl plz kundennummer benutzer* telefonnummer
  modell* serien* zähler* (|bau)jahr
amount: wie_viel* betrag zahlen preis
is: ist war sind sei lautet lautete lauten heißt auf zu sein
frame: der die das den ein eine mein meine ihr ihre es ist war lautet ja nein klar gern(|e) also
  äh ähm ach ok okay danke bitte entschuldigung ich_(glaube|denke) glaube_ich und dann oder aber
  hier (|einen_)(moment|augenblick) sekunde warten_sie natürlich neue(|s) soll sein müsste hallo
  tschüss abbrechen hilfe mitarbeiter (weiß_ich|ich_weiß(|_es))_nicht keine_ahnung vergessen
state: nicht falsch richtig korrekt ungültig gültig abgelaufen gesperrt zu sehr erforderlich
  nötig sicher anders weg leider
goes_on: weiter nächsten rest restlichen noch_(|ein)mal erneut wiederhol* mhm ich_höre
  stimmt_nicht falsch
request: bitte brauche benötige nennen sagen geben wie_lautet können könnten

name: (|vor|nach|familien)name(|n) heißen_sie mit_wem buchstabier*
birth: geburts(datum|tag) geboren
phone: (telefon|handy|ruf|rückruf|mobil)(|nummer) erreich* meine_nummer
email: mail(|_adresse)
street: wohin_(dürfen|sollen|können|darf|soll|kann)
  (|liefer|rechnungs|wohn)(adresse|anschrift) wohn(e|en|t|haft) straße
postcode: postleitzahl plz
person_id: (|reise)pass(|_)nummer reisepass* (|personal)ausweis* führerschein* kennzeichen benutzername(|n)
  (kunden|mitglieds|patienten|versicherten|personal|steuer|matrikel)_(nummer|id)
my_name: ich_heiße (|vor|nach|familien)name_(ist|lautet) auf_den_namen
i_am: ich_bin(|_der|_die) hier_(ist|spricht)
title: herr herrn frau
before_a_name: hallo danke guten_(tag|morgen|abend) sohn tochter mutter vater bruder schwester
post_box: postfach
street_ending: straße strasse str weg gasse allee platz ring damm ufer chaussee steig
unit: wohnung stock etage postfach
at: at ät
dot: punkt unterstrich bindestrich minus
name_field: (vor|nach|familien|kunden|patienten)name
name_of: name_(des|der) heißt_(der|die|das)
open_code: (rabatt|aktions|fehler|promo)_code
surname: nachname vorname
access: (ein|an)(loggen|melden|meldung) zugang* schlüssel
text_message: sms
verified: verifiziert authentifiziert legitimiert entsperrt
to_a_phone: auf(s|_ihr|_ihrem|_dein|_dem)_(handy|telefon)
a_user: (be|)nutzer(|in) konto
after_a_name: mein_name ist_mein_name am_apparat
opening: entsperr* (|zahlen|tür)schloss schlüssel(kasten|safe|tresor) alarmanlage
measure: wann uhr(|zeit) datum tag alter größe gewicht fläche kilo* miete einkommen gehalt budget
  limit zug bus
which: welche(|r|s|n|m)
open_question: wer we(n|m|ssen)
