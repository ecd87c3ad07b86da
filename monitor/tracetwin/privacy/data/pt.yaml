password: senha(|s) palavra_(passe|chave|secreta|de_segurança) (frase|resposta)_(secreta|de_(segurança|acesso|recuperação))
  nome_de_solteira
code: código_(secreto|sms|de_(segurança|verificação|acesso|ativação|autenticação|uso_único))
  segurança_social conta_(bancária|corrente) nib (dígitos|números)_(de_trás|do_verso|no_verso)
  (dígitos|números)_atrás
security_question: primeiro_animal pergunta_(secreta|de_segurança)
  primeir(o|a)_(escola|carro|professor*) de_infância
any_code: código
near_secret: mensagem envi(ei|amos|ado) código(|s) dígito(|s) segur* secret* verific* estimação
  verso favorit* sms cheg(ou|aram) receb* aplicativo app atrás identidade
card: (número|números|dados|dígitos)_do_(|seu_|teu_|meu_)cartão dezesseis_dígitos
any_card: cartão
card_end: últimos termina* final validade venc*
other_number: pedido encomenda reserva confirmação referência rastre* apólice fatura voo quarto
  produto promo* desconto cupom presente protocolo erro postal cep conta usuário telefone cliente
  modelo série peça medidor ano
amount: quant* valor pagar preço
is: é era são seja será seria para diz foi
frame: o a os as um uma meu minha seu sua é era são sim não tá claro bom então ah ok obrigad(o|a)
  por_favor desculp(a|e) acho(|_que) e depois ou mas aqui(|_está) já está (|só_)um_(momento|segundo|minuto)
  espera peraí deixa_eu_ver pois_não certo nova novo diz que seja quero pode_ser pronto olá oi
  tchau cancelar ajuda atendente não_(|me_)(sei|lembro)
state: não incorret* corret* inválid* válid* expirad* bloquead* errad* muito obrigatóri*
  necessári* segur* diferente
goes_on: continu(e|a|ar) prossiga pode_(falar|seguir) próximo(|s) seguinte(|s) rest(o|ante|antes)
  de_novo novamente repit* repetir uhum não_confere incorret*
request: por_favor preciso diga informe digite qual pode poderia

name: nome(|s) sobrenome apelido se_chama com_quem soletr* quem_fala
birth: nascimento nasc(i|eu|ido|ida) aniversário
phone: telefone telemóvel celular lig(ue|ar|a)_para meu_número
street: onde_(|devemos_|podemos_|posso_)(envi|mand|entreg)*
  endereço morada mor(o|a|amos)
postcode: cep código_postal
person_id: passaporte cpf rg cnh nif carteirinha carta_de_condução placa matrícula usuário utilizador
  número_d(e|o|a)_(sócio|cliente|paciente|conta|utente|prontuário|documento|identidade)
my_name: me_chamo chamo_me se_chama (nome|sobrenome)(|_completo)_é (em|no)_nome_de
i_am: sou(|_o|_a) aqui_é(|_o|_a) fala_(o|a)
title: sr sra senhor senhora dona dra
before_a_name: olá oi obrigad(o|a) esposa marido filho filha mãe pai irmão irmã prezad(o|a)
street_before: rua avenida av travessa alameda praça estrada rodovia largo
unit: apto apartamento andar bloco
at: arroba
dot: ponto traço hífen underline
name_field: sobrenome nome_(completo|(|do_)(cliente|paciente|titular))
name_of: nome_d(o|a) se_chama_(o|a)
any_name: nome
bank: banc* agência
account: conta
open_code: código_(promocional|de_(desconto|erro|rastre*))
surname: sobrenome apelido
access: logar não_(|consigo_)(entra|entrar|acessar) acesso chave
text_message: sms mensagem
verified: verificad(o|a) autenticad(o|a) confere desbloquead(o|a)
to_a_phone: (no|ao|para_o)_(|seu_|teu_)(telefone|telemóvel|celular)
a_user: usuário(|s) utilizador conta
account_number: número_d(a|e)_conta
after_a_name: é_(|o_)meu_nome
opening: (|des)bloque* destrav* cadeado fechadura
measure: quando hora horário data dia idade tamanho peso altura quil* metros aluguel renda salário
  orçamento saldo limite trem ônibus
open_question: quem
