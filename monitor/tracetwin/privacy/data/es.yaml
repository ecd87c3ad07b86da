password: contraseña(|s) contrasenya clave(|s) (palabra|frase|respuesta)_(clave|secreta|de_(seguridad|paso|acceso|recuperación))
  apellido_de_soltera
code: nip
  código_(secreto|sms|de_(seguridad|verificación|acceso|activación|autenticación|un_solo_uso))
  número_secreto (seguro|seguridad)_social cuenta_bancaria clabe cbu
  (dígitos|números)_(de_atrás|del_reverso|del_dorso) puk (dígitos|números)_(de_|)(detrás|atrás)
security_question: primera_mascota pregunta_(secreta|de_seguridad)
  primer(|a)_(escuela|colegio|coche|auto|maestr*|profesor*) de_(la|su|tu)_infancia
any_code: código
near_secret: mensaje sms (envi|mand)(é|amos|ado) código(|s) dígito(|s) cifra(|s) segur* secret*
  verific* mascota reverso dorso favorit* lleg(ó|aron|ado) recib* aplicación app atrás detrás
  identidad
card: (número|números|datos|dígitos)_de_(|la_|su_|tu_|mi_)tarjeta dieciséis_dígitos número_largo
any_card: tarjeta
card_end: últimos termina* caduc* venc*
other_number: pedido orden reserva confirmación referencia seguimiento póliza factura vuelo
  habitación producto promo* descuento cupón regalo socio postal cuenta usuario teléfono cliente
  modelo serie pieza contador medidor año
amount: cuánt* importe monto cantidad pagar precio
is: es era son sea será sería a por dice fue
frame: el la los las un una mi su tu es era son sí no vale claro bueno pues eh ah ok gracias
  por_favor perdón creo(|_que) y luego o pero aquí(|_está|_tiene) ya está un_(momento|segundo)
  espere espera a_ver por_supuesto de_acuerdo nueva nuevo dice que sea quiero ponga listo hola
  adiós cancelar ayuda agente no_(|lo_|la_|me_)(sé|recuerdo|acuerdo)
state: no incorrect* correct* inválid* válid* caducad* bloquead* errónea muy demasiado
  obligatori* necesari* segur* diferente
goes_on: siga sigue continúe continúa adelante siguiente(|s) resto otra_vez de_nuevo repit* repetir*
  ajá no_coincide incorrect*
request: por_favor necesito dígame dime deme dame indique* introduzca facilite* cuál puede podría

name: nombre(|s) apellido(|s) se_llama te_llamas con_quién deletre* quién_(llama|habla)
birth: nacimiento nac(í|ió|iste|ido|ida) cumpleaños
phone: teléfono móvil celular llam(e|a|ar)(me|le|lo|la) mi_número
email: correo
street: (a_|)dónde_(|se_)(|l(o|a|e|os|as)_)(envi|mand|entreg|llev)*
  dirección domicilio viv(o|e|es|imos)
postcode: código_postal cp
person_id: pasaporte dni nie nif curp rfc rut cédula licencia carn(é|et) matrícula usuario
  número_de_(socio|cliente|paciente|cuenta|afiliado|historia|empleado|documento|identidad)
my_name: me_llamo se_llama (nombre|apellido|apellidos)(|_completo)_(es|son) a_nombre_de
i_am: soy (le_|)habla
title: sr sra srta señor señora señorita doña dra
before_a_name: hola gracias esposa esposo marido hijo hija madre padre hermano hermana estimad(o|a)
street_before: calle avenida avda av paseo plaza carrera camino carretera calzada ronda pasaje
unit: piso puerta depto departamento apartamento
at: arroba
dot: punto guion(|_bajo)
name_field: apellido(|s) nombre_(completo|de_pila|(|del_)(cliente|paciente|titular))
name_of: nombre_(del|de_la) se_llama_(el|la)
any_name: nombre
bank: banc* clabe cbu
account: cuenta
open_code: código_(promocional|de_(descuento|error|seguimiento))
surname: apellido apellidos
access: iniciar_sesión inicio_de_sesión no_(|me_deja_|puedo_)(entra|entrar|acceder) acceso llave
text_message: sms mensaje
verified: verificad(o|a) autenticad(o|a) coincide desbloquead(o|a)
to_a_phone: (al|a_su|a_tu|en_(el|su|tu))_(teléfono|móvil|celular)
a_user: usuario(|s) usuaria cuenta
account_number: número_de_(|la_|su_)cuenta
after_a_name: es_mi_nombre al_habla
opening: (|des)bloque* candado cerradura teclado
measure: cuándo hora fecha día edad talla tamaño peso altura kil* metros renta alquiler ingresos
  sueldo presupuesto saldo límite tren autobús
open_question: quién
