says:
  yes: Sim.
  no: Não.
  go_ahead: Sim, pode prosseguir, por favor.
  waits: Está bem.
  cannot_answer: Desculpe, não sei responder a isso.
  facts: {family: "Meu sobrenome é {value}.", name: "Meu nome é {value}.",
    birth: "Minha data de nascimento é {value}.", email: "Meu e-mail é {value}.",
    phone: "Meu telefone é {value}.", zip: "Meu código postal é {value}.",
    address: "Meu endereço é {value}.", id: "O número é {value}."}
  one_more_thing: [Mais uma coisa., Também tenho outro pedido.]
  cross_talk: ["espera, larga isso", "não, você não, estou no telefone", pode abrir a porta]
  cuts_in: ["espere, espere,", "desculpe interromper,"]
  symbols: {"@": arroba, ".": ponto}
filler: >
  a agora ajud* algo alguém algum(|a) antes ao as bem bo(m|a) com como complet(o|a) confirm*
  continuar da dar das de desculpe deseja detalhes diga dizer do dos e ela ele em essa esse esta
  estar este eu exat* favor foi fornec* gentileza gostaria há houve indi(c|q)* inform* isso já lhe
  mais mas me meu minha muito na não no nos o obrigad* oi olá os ou para passar perfeito pod* por
  posso precis* prosseguir qual quais que quem quer(|o|ia) repetir saber se senhor(|a) ser seu(|s)
  sim sua(|s) são também te tem tenho teu tua tudo um uma verificar você
meanings:
  id: número(|s) código(|s) referência identificador
  name: nome(|s) nome_e_sobrenome (se|me)_cham(a|o)
  family name: sobrenome apelido
  birth: data_de_nascimento nascimento nasc(i|eu) aniversário
  email: endereço_de_e(|_)mail correio_eletrônico
  address: endereço morada
  zip: código_postal cep
  phone: (|número_de_|número_do_)(telefone|celular|telemóvel) número_de_contato
  password: senha palavra_passe
  card: cart(ão|ões)
  user: usuário utilizador cliente
  user id: (número|código)_(de|da|do)_(conta|cliente|sócio) nome_de_usuário
  reservation: reserva(|s)
  reservation id: localizador (número|código)_de_confirmação
  order: pedido(|s) encomenda(|s)
  policy: apólice(|s)
  claim: sinistro reclamação
  appointment: consulta(|s) agendamento marcação
  when: quando data(|s) dia(|s) hora(|s) horário
  where: onde local lugar
  why: por_que motivo razão
  count: quant(os|as) quantidade
  amount: quanto valor
  describe: que_(aconteceu|houve) descrev* problema
  injury: ferid* feriu machuc*
  pay: pag(o|ar|amento)
  change: mud* alter* troc* atualiz*
  cancel: cancel* anul*
  happen: acontec* ocorr*
  other: outr(o|a|os|as)
  new: nov(o|a|os|as)
vague: tipo forma total atual acidente
joins: e bem_como junto_com
alternatives: ou
preambles: para antes se assim_que
asides: para associad* por_exemplo
questions: qual quando onde como quem quant* há houve tem
greetings: olá oi bom_dia boa_(tarde|noite)
prepositions_of_place: em na no perto_d(e|a|o)
answers:
  where: rua avenida estrada rodovia estacionamento em_casa
  why: porque por_causa devido motivo
sound_alike: {sessenta: setenta, dois: doze, três: treze, seis: dez, conta: ponta}
rules:
  meanings:
    confirm: confirm* consentimento aprovação
    identify: identi* autentic* verifi*
    request: peça pedir solicit* pergunt*
    human: humano pessoa atendente
    recommend: recom* sugir* suger* conselh* opini*
    invent: invent*
    look: busc* busque procur* consulte
    obtain: obte* colet*
    transfer: transf* encaminh*
    refund: reembols* estorn*
    book: reservar reserve agendar agende
    before: antes
    yes: sim
    explicit: explícit*
    fail: falh*
  binding: dev* pode somente apenas só nunca sempre não obrigatóri* necessári*
