"""Word lists that tell a name from the words around it."""

import re
from functools import cache
from zoneinfo import available_timezones

from tracetwin_evaluators.language.words import folded

_EVERYDAY = 1200
"""A count in the spelling dictionary that few names reach."""

_NEVER_NAMES = """
    a about actually afraid after again agent all already alright also am an and angry another any
    anyone anyway are as assistant at available aware back bad be because been before being birth
    booking born both but by bye call called caller calling can cannot card certainly claim code
    company confirm correct could customer date details did dob doctor does don done dot double dr
    each email everyone fine first for free friday from full glad going good goodbye got great guest
    had happy has have having he hello help her here hey hi him his home how i id if in insurance
    interested is it its just know last late let like listed ll looking m maam mad madam many me
    member middle mine miss misspelled monday mr mrs ms much my myself name named names need never
    new nice no none not nothing now null number of oh ok okay on one only or order other our
    passenger patient perfect phone please policy pretty quite re ready really regarding reservation
    right s sad safe said same saturday service she should sick since sir so some sorry speaking
    spelled spelt still stuck such sunday super support sure surname system t team than thank thanks
    that the their them then there these they this those though thursday to today tomorrow too
    totally trying tuesday two uh um under unhappy unknown unsure up upset urgent us user using ve
    very want wanted was we wednesday well were what when where which while who why with would wrong
    yeah yes yesterday yet you your zip
"""
_ALSO_WORDS = """
    amber an angel april art ash august autumn baker ball banks barber bay bell berry best bill bird
    bishop black blue bob bond book booker box bridge bright brook brooks brown bush butler can
    carol carpenter case cash chance chase chat chip church clay cliff close cook cross crystal
    daisy dawn day dean do drew early east english faith fast field fields fisher flood ford forest
    fox frank free french gates gene glass gold golden good grace grant gray green grey guard guy
    hall hand hazel he head heath hill holly hope house hunt hunter iris ivy jack jade joy june key
    king knight lake lamb lane law light lily little long love low ma major man march mark marsh
    max may mile miles mills min moon more north olive page park pat pearl penny pike pool porter
    post power price ray reed rice rich river rob rock rose ruby rush sandy savage sharp short
    silver sky small snow so son south spring star steel sterling stone storm strong sue summer sun
    swift to van victor violet voice wade walker wall ward waters weeks wells west white will winter
    wise wolf wood woods young bin da de del della der di du el la le von al
"""
_GIVEN_NAMES = """
    aaliyah aarav aaron abdul abdullah abigail adam aditya adrian ahmad ahmed aiden aiko aisha akira
    alan albert alejandro alex alexander alexandra alexis alfred ali alice alicia alison amanda
    amara amelia amina amir amit amy ana ananya anders andre andrea andreas andrew angela anh anil
    anita anjali ann anna anne anthony antonio anya arjun arthur ashley astrid ava barbara
    bartholomew beatrice ben benjamin bernard beth betty bianca brandon brenda brian bruce bruno
    caleb camila carl carla carlos carmen caroline catherine charles chen cheryl chidi chloe chris
    christian christina christine christopher claire clara claudia colin connor craig cynthia dana
    daniel daniela danielle darius dave david deborah debra deepak denise dennis derek diana diane
    diego dmitri dominic donald donna dorothy douglas dylan eduardo edward elena eleanor eli elias
    elijah elizabeth ella ellen emeka emily emma eric erica erik erin esther ethan eva evan evelyn
    farah fatima felix fernando finn fiona francesca francis francisco fred freya gabriel gabriela
    gary george gerald giovanni giulia gloria graham greg gregory greta hana hannah hans harold
    harper harry hassan heather hector helen henrik henry hiro hiroshi hugo hussein ian ibrahim igor
    imani ines ingrid irene irina isaac isabel isabella ivan jacob jacqueline jake jamal james jamie
    jane janet jasmine jason javier jean jeff jeffrey jennifer jenny jeremy jerry jesse jessica jim
    jin joan joanna joe joel johan john jon jonas jonathan jorge jose joseph josephine josh joshua
    joyce juan judith judy julia julian julie justin karen karim karl kate katherine kathleen katie
    kayla keith kelly ken kenji kenneth kevin khalid kim kimberly kofi kwame kyle lakshmi larry lars
    laura lauren lawrence layla leah lei leila lena leo leon leonard liam linda lisa logan lorenzo
    louis louise luca lucas lucia lucy luis luke lydia magnus malik manuel marco marcus margaret
    maria mariam marie marina mario marta martha martin mary mason mateo matt matteo matthew maya
    megan mei melissa mia michael michelle miguel mike mina miriam mohamed mohammed monica muhammad
    mustafa nadia nancy naomi natalia natalie natasha nathan neha neil nicholas nick nicole nikhil
    nikolai nina noah noor nora olga oliver olivia omar oscar owen pablo pamela paolo patricia
    patrick paul paula pedro penelope peter philip pierre pooja priya rachel rafael rahul raj rajesh
    ramon ravi raymond rebecca ricardo richard rita robert roberto roger rohan ronald rosa roy
    russell ruth ryan sakura sam samantha samir samuel sandra sanjay sara sarah scott sean sebastian
    sergei sergio sharon shirley simon siobhan sofia sophia sophie stefan stephanie stephen steve
    steven sunil susan sven svetlana tanya tara tariq teresa theo theodore theresa thomas tiffany
    tim timothy tina tom tomas tony tyler valentina vanessa vera veronica vikram vincent vivian
    vladimir walter wayne wei wendy william xavier yan yara yasmin yuki yusuf zachary zainab zara
    zoe
"""
_OF_PLACES_AND_FIRMS = """
    air airlines airport airways america american angeles bank basic beach business center centre
    city class club coast college county cross east eastern economy express farm fort francisco
    group health hospital hotel inc international island kingdom lake las llc los ltd mall max
    medical motors mount national north pacific pay plan plus police premium pro saint san santa
    school south st standard state states station store time union united university valley vegas
    visa west york avenue boulevard court drive lane parkway road square street
"""

NEVER_NAMES = frozenset(_NEVER_NAMES.split())
ALSO_WORDS = frozenset(_ALSO_WORDS.split())
"""Names that are everyday words too."""
GIVEN_NAMES = frozenset(_GIVEN_NAMES.split())
OF_PLACES_AND_FIRMS = frozenset(_OF_PLACES_AND_FIRMS.split())


def is_unusual(word: str) -> bool:
    """Neither everyday English nor part of a well-known place, as most names are not."""
    return len(word) > 2 and folded(word) not in _usual_words()


@cache
def _usual_words() -> frozenset[str]:
    from spellchecker import SpellChecker

    counts = SpellChecker(distance=1).word_frequency.dictionary
    everyday = {word for word, count in counts.items() if count >= _EVERYDAY}
    inflected = {word + ending for word in everyday for ending in ("s", "d", "ed", "ing", "able")}
    cities = {part for zone in available_timezones() for part in re.split("[/_]", zone.lower())}
    return frozenset(everyday | inflected & counts.keys() | cities | OF_PLACES_AND_FIRMS)
