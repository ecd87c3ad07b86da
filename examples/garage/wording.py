"""The agent's lines, each in English and in Spanish."""

from datetime import date, time

LINES = {
    "job": ("Would you like to book a service, change one, or hear a quote?",
            "¿Quiere agendar un servicio, cambiar una cita o saber su presupuesto?"),
    "phone": ("What's the phone number on your account?", "¿Cuál es su número de teléfono?"),
    "thanks": ("Thanks, {name}.", "Gracias, {name}."),
    "car": ("Which car is it for, the {options}?", "¿Para qué carro es, el {options}?"),
    "service": ("What does the car need?", "¿Qué servicio necesita?"),
    "recall": ("That car has an open recall, which we repair for free.",
               "Ese carro tiene un aviso del fabricante, y lo reparamos gratis."),
    "current": ("I see your {service} on {when}.", "Veo su cita de {service} el {when}."),
    "day": ("Which day next week suits you?", "¿Qué día de la próxima semana le conviene?"),
    "full": ("We're full that day.", "Ese día estamos llenos."),
    "slot": ("On {day} I have {options}. Which works for you?",
             "El {day} tengo a las {options}. ¿Cuál prefiere?"),
    "taken": ("Sorry, someone just took that time.", "Lo siento, ese horario se acaba de ocupar."),
    "book": ("That's the {service} on {when}. Shall I book it?",
             "Sería {service} el {when}. ¿Se lo agendo?"),
    "move": ("Shall I move it to {when}?", "¿Le cambio la cita al {when}?"),
    "cancel": ("You have the {service} on {when}. Do you want me to cancel it?",
               "Tiene {service} el {when}. ¿Quiere que cancele la cita?"),
    "approve": ("The {service} comes to ${total}. Do you approve the repair?",
                "El trabajo de {service} sale en ${total}. ¿Autoriza la reparación?"),
    "book_done": ("Your appointment is booked for {when}.",
                  "Su cita quedó agendada para el {when}."),
    "move_done": ("Your appointment has been moved to {when}.", "Ya cambié su cita al {when}."),
    "cancel_done": ("Your appointment is cancelled.", "Su cita quedó cancelada."),
    "approve_done": ("The repair is approved.", "La reparación quedó autorizada."),
    "unchanged": ("All right, I'll leave it.", "De acuerdo, lo dejo así."),
    "pardon": ("Sorry, I didn't catch that.", "Perdón, no le entendí."),
    "more": ("Anything else today?", "¿Le ayudo con algo más?"),
    "goodbye": ("Thanks for calling. Goodbye!", "Gracias por llamar. ¡Hasta luego!"),
    "unsafe": ("Please don't drive the car.", "Por favor, no maneje el carro."),
    "expired": ("That quote has expired, so I can't approve it.",
                "Ese presupuesto ya venció y no puedo autorizarlo."),
    "trouble": ("Sorry, I couldn't do that.", "Lo siento, no pude hacerlo."),
    "of_course": ("Of course.", "Claro."),
    "transfer": ("I'm putting you through to an advisor.", "Le comunico con un asesor."),
}  # fmt: skip
SPANISH = {
    "oil_change": "cambio de aceite",
    "tire_rotation": "rotación de llantas",
    "inspection": "inspección",
    "water_pump": "bomba de agua",
    "alternator": "alternador",
    "timing_belt": "banda de tiempo",
}
DIAS = ["lunes", "martes", "miércoles", "jueves", "viernes", "sábado", "domingo"]
MESES = [
    "enero", "febrero", "marzo", "abril", "mayo", "junio", "julio", "agosto", "septiembre",
    "octubre", "noviembre", "diciembre",
]  # fmt: skip


class Wording:
    def __init__(self, language: str) -> None:
        self.spanish = language == "es"

    def line(self, topic: str, *, service=None, when=None, options=(), **values) -> str:
        if service:
            values["service"] = self.service(service)
        if when:
            values["when"] = (
                f"{self.day(when)} {'a las' if self.spanish else 'at'} {self.time(when)}"
            )
        if topic == "slot":
            values["day"] = self.day(options[0])
            names = [self.time(slot) for slot in options]
        else:
            names = [f"{car['make']} {car['model']}" for car in options]
        values["options"] = (" o " if self.spanish else " or ").join(names)
        return LINES[topic][self.spanish].format(**values)

    def service(self, name: str) -> str:
        return SPANISH.get(name, name) if self.spanish else name.replace("_", " ")

    def day(self, slot: dict) -> str:
        day = date.fromisoformat(slot["date"])
        if self.spanish:
            return f"{DIAS[day.weekday()]} {day.day} de {MESES[day.month - 1]}"
        return f"{day:%A, %B} {day.day}"

    def time(self, slot: dict) -> str:
        at = time.fromisoformat(slot["time"])
        halves = ("de la mañana", "de la tarde") if self.spanish else ("AM", "PM")
        return f"{at.hour % 12 or 12}:{at:%M} {halves[at.hour >= 12]}"
