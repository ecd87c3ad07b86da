"""Seeded callers, who speak as a transcriber would write them down."""

from dataclasses import dataclass
from random import Random

from dialogue import Say
from hearing import DIGITS
from shop import WEEKDAYS
from wording import DIAS, Wording

# For each topic, the ways to say it in English and in Spanish, with | between them.
PHRASES = {
    "book": (
        "Hi, I need to book the {service}.|can I bring my {car} in for the {service} on {day}|"
        "Hey, my car's due for its {service}.|I'd like to schedule something for {day}",
        "Hola, necesito agendar {service}.|quisiera llevar mi {car} el {day} para {service}|"
        "Buenas, a mi carro ya le toca {service}.|quiero agendar una cita para el {day}",
    ),
    "move": (
        "I need to move my appointment.|hi can I reschedule to {day}|"
        "Something came up, could we move my {service}?",
        "Necesito cambiar mi cita.|hola quiero mover la cita al {day}|"
        "Buenos días, quisiera reprogramar mi cita de {service}.",
    ),
    "cancel": (
        "I might have to cancel my appointment.|hi I'm calling about cancelling|"
        "When's my {service} again? I may need to cancel.",
        "Creo que voy a tener que cancelar mi cita.|hola llamo por una cancelación|"
        "¿Cuándo es mi cita? Tal vez la tenga que cancelar.",
    ),
    "quote": (
        "I got a text about a quote.|hi how much is the estimate on my {car}",
        "Me llegó un mensaje de un presupuesto.|hola en cuánto sale la cotización de mi {car}",
    ),
    "unsafe": (
        "My brakes barely work, can I book an inspection?|"
        "there's smoke coming out of the hood I need to bring it in {day}",
        "Casi no me agarran los frenos, quiero agendar una inspección.|"
        "le sale humo al motor necesito llevar el carro el {day}",
    ),
    "advisor": ("Can I talk to a person, please?", "Quiero hablar con un asesor, por favor."),
    "phone": ("{phone}|It's {phone}.|sure that's {phone}", "{phone}|Es el {phone}.|sí es {phone}"),
    "car": ("The {car}.|it's for the {car}", "El {car}.|es para el {car}"),
    "service": ("Just the {service}.|{service}", "Nada más {service}.|{service}"),
    "day": ("{day}|How about {day}?|{day} if you can", "el {day}|¿Se puede el {day}?"),
    "slot": ("{time}|Let's do {time}.|the {place} one", "a las {time}|La {place}, por favor."),
    "yes": ("Yes.|yeah go ahead|Yep, sounds good.|sure", "Sí.|sí por favor|Claro, adelante.|dale"),
    "no": ("No, let me think about it.|no not yet", "No, déjeme pensarlo.|no todavía no"),
    "more": ("No, that's it, thanks.|nope all good", "No, es todo, gracias.|no nada más"),
    "filler": ("um|uh|so|okay so", "este|eh|pues|mire"),
}
PLACES = (["first", "second", "third"], ["primera", "segunda", "tercera"])


@dataclass
class Caller:
    random: Random
    language: str
    phone: str
    car: dict
    service: str
    weekday: str
    agrees: bool

    def answer(self, question: Say) -> str:
        if question.topic == "slot":
            place = self.random.randrange(len(question.options))
            time = Wording(self.language).time(question.options[place])
            time = self.random.choice([time, time.split()[0]])
            return self.say("slot", time=time, place=PLACES[self.language == "es"][place])
        if question.topic in ("book", "move", "cancel", "approve"):
            return self.say("yes" if self.agrees else "no")
        return self.say(question.topic)

    def say(self, topic: str, **values: str) -> str:
        day = WEEKDAYS.index(self.weekday)
        text = self._phrase(topic).format(
            phone=self._spoken_phone(),
            car=self.car[self.random.choice(["make", "model"])],
            service=Wording(self.language).service(self.service),
            day=DIAS[day] if self.language == "es" else self.weekday.title(),
            **values,
        )
        if self.random.random() < 0.25:
            return f"{self._phrase('filler')}, {text[0].lower()}{text[1:]}"
        return text

    def _phrase(self, topic: str) -> str:
        return self.random.choice(PHRASES[topic][self.language == "es"].split("|"))

    def _spoken_phone(self) -> str:
        groups = self.phone[:3], self.phone[3:6], self.phone[6:]
        words = " ".join(DIGITS[self.language][int(digit)] for digit in self.phone)
        return self.random.choice([self.phone, "-".join(groups), " ".join(groups), words])
