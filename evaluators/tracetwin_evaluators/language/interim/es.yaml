says:
  yes: Sí.
  no: No.
  go_ahead: Sí, adelante, por favor.
  waits: De acuerdo.
  cannot_answer: Lo siento, no sé responder a eso.
  facts: {family: "Mi apellido es {value}.", name: "Me llamo {value}.",
    birth: "Mi fecha de nacimiento es {value}.", email: "Mi correo es {value}.",
    phone: "Mi teléfono es {value}.", zip: "Mi código postal es {value}.",
    address: "Mi dirección es {value}.", id: "El número es {value}."}
  one_more_thing: [Una cosa más., También tengo otra consulta.]
  cross_talk: ["espera, deja eso ahí", "no, a ti no, estoy al teléfono", puedes abrir la puerta]
  cuts_in: ["espere, espere,", "perdone que le corte,"]
  symbols: {"@": arroba, ".": punto}
filler: >
  a ahora al algo alguien algún alguna alguno antes así ayud* bien buen(o|a|os|as) como cómo
  complet(o|a) comprobar con confirm* continuar cu(a|á)l(|es) d(a|ar|arme|é) de decir(|me) del
  dese(a|as|o) detalles d(i|í)game dice dime el ella en era es esa ese eso esta está estar este
  esto exact* facilit* favor fue gracias gustaría ha hay he hola hubo indi(c|q)* información la las
  le les lo los más me mi mis muy necesit* no nos o para pero perfecto podría(|s) por proceder
  proporcion* pued(e|es|o) que quién quier(e|es|o) quisiera repetir saber se ser si siento son su sus
  también te tengo tiene(|s) todo tu tus un una unos usted verificar y ya yo
meanings:
  id: número(|s) código(|s) referencia identificador
  name: nombre(|s) nombre_y_apellido(|s) (se|te|me)_llam(a|as|o)
  family name: apellido(|s)
  birth: fecha_de_nacimiento nacimiento naci(ó|ste) nací cumpleaños
  email: correo(|_electrónico) dirección_de_(correo|correo_electrónico|email)
  address: dirección domicilio
  zip: código_postal
  phone: (|número_de_)(teléfono|móvil|celular) número_de_contacto
  password: contraseña clave
  card: tarjeta(|s)
  user: usuario cliente
  user id: (número|código)_de_(cuenta|cliente|socio) nombre_de_usuario
  reservation: reserva(|s|ción)
  reservation id: localizador (número|código)_de_confirmación
  order: pedido(|s) orden
  policy: póliza(|s)
  claim: reclamación reclamo siniestro
  appointment: cita(|s) turno
  when: cuándo fecha(|s) día(|s) hora
  where: dónde lugar ubicación
  why: por_qué motivo razón
  count: cuánt(os|as) cantidad
  amount: cuánto importe monto
  describe: qué_(pasó|ocurrió|sucedió|ha_pasado) describ* problema
  injury: herid* lesion*
  pay: pag(o|os|ar|ado)
  change: cambi* modific* actualiz*
  cancel: cancel* anul*
  happen: ocurr* pasó suced*
  other: otr(o|a|os|as)
  new: nuev(o|a|os|as)
vague: tipo método total actual accidente
joins: y e así_como junto_con
alternatives: o u
preambles: para antes si una_vez
asides: para asociad* por_ejemplo
questions: qué cuál cuándo dónde cómo quién cuánt* hay hubo tiene
greetings: hola buen(os|as)_(días|tardes|noches)
prepositions_of_place: (en|cerca_de)(|_el|_la)
answers:
  where: calle avenida carretera autopista aparcamiento estacionamiento en_casa
  why: porque debido_a ya_que motivo
sound_alike: {sesenta: setenta, dos: doce, tres: trece, seis: siete, cita: cinta, pago: vago}
rules:
  meanings:
    confirm: confirm* consentimiento aprobación
    identify: identi* autentic* verific*
    request: pid(a|e) pedir solicit* pregunt*
    human: humano persona operador*
    recommend: recom* sugier* suger* consej* opini*
    invent: invent*
    look: busc* busque consult*
    obtain: obten* recopil*
    transfer: transf* deriv*
    refund: reembols* devol*
    book: reservar reserve agend*
    before: antes
    yes: sí
    explicit: explícit*
    fail: fall*
  binding: deb* puede(|s) solo nunca siempre no obligatori* necesari*
