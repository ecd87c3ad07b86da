# Words that belong to no built-in language: those of other languages, and names.
password: parola(|_d_ordine|_chiave|_segreta) parol(a|ă|anız|anızı|u|e|i) wachtwoord hasł(o|a|em) hesl(o|a)
  lösenord* passord* adgangskode* kodeord salasana* jelsz(ó|av*) şifre* lozink(a|u) geslo slaptažod*
  kata_(sandi|laluan) sandi(|nya) mật_khẩu nenosiri κωδικ*_πρόσβασης סיסמ* הסיסמ* 密码 密碼 口令 暗号
  パスワード 合言葉 비밀번호 암호 (|ال)كلمة_(المرور|السر|مرور|سر) رمز_عبور گذرواژه पासवर्ड পাসওয়ার্ড รหัสผ่าน
security_question: panieńsk* meisjesnaam da_nubile kızlık_soyad* flicknamn pikenavn pigenavn tyttönim*
  rodné_příjmení nama_gadis 旧姓
code: pin_(kod|cod)* 验证码 驗證碼 安全码 校验码 动态码 社保号 银行账号 暗証番号 (認証|確認|セキュリティ)コード 인증_(번호|코드)
  주민등록번호 (رمز|كود)_(التحقق|الأمان|التأكيد) الرقم_السري पिन ओटीपी קוד_(אימות|סודי) пін(|_код*)
  codice_(segreto|di_(sicurezza|verifica)) (verificatie|beveiligings)code doğrulama_kodu* kode_verifikasi
  mã_(xác_(minh|thực|nhận)|bảo_mật) personnummer bsn pesel aadhaar
any_code: kod(|e|u|en|unu|unuz|unuzu) kód(ot|ját) koodi(|n|si) codice cod(|ul) κωδικ* קוד רמז رمز كود कोड コード 코드 รหัส
any_card: carta kaart* kart(a|y|ę|u|ı|ın*) kort(|et) 卡 カード 카드 (|ال)بطاقة कार्ड
card: numero_(della|di)_carta (|credit)kaartnummer numer_karty kart_numara* nomor_kartu kortnummer
  卡号 卡號 カード番号 카드_번호 رقم_(|ال)بطاق* कार्ड_नंबर số_thẻ
other_number: ordine prenotazione bestel* zamówieni* sipariş* pesanan 订单 注文 주문 الطلب telefon*
is: è adalah jest är er 是 为 は 는 은 هي هو
name: naam imię imie nazwisko cognome namn navn nimi nama adınız* isminiz* họ_tên tên_(của|bạn|anh|chị) 名字 姓名 贵姓 名前 氏名 이름 성함
  (|ال)اسم* נקרא שמך नाम ชื่อ নাম பெயர் పేరు نام השם όνομα όνομά
my_name: mi_chiamo mijn_naam_is ik_heet nazywam_się jag_heter jeg_(heter|hedder) nama_saya
  benim_adım tên_tôi_là 我叫 我的名字是 我的名字叫 我姓 名前は 이름은 اسمي שמי मेरा_नाम (ผม|ฉัน|ดิฉัน|หนู)ชื่อ
  ชื่อของฉันคือ मैं_हूँ আমার_নাম என்_பெயர் నా_పేరు اسم_من میرا_نام
birth: nascita nat(o|a)_il geboorte* urodz* födelse* fødsel* doğum* lahir ngày_sinh 出生 生日 生年月日 생년월일
  (|ال)ميلاد* जन्म* geboren född født syntymä* narozen* วันเกิด לידה γέννησ*
phone: telefon* telefoon* telepon cellulare 电话 手机 電話 전화 (|ال)هاتف* (|ال)جوال* फ़ोन फोन
street: indirizzo adres* alamat* địa_chỉ 地址 住址 住所 주소 (|ال)عنوان* पता abita abiti woont woon mieszka*
  bor
person_id: pas(s|z|)(a|)p(o|oo)rt* paspor patente rijbewijs codice_fiscale 护照 身份证 パスポート 여권 جواز* पासपोर्ट
street_before: via viale piazza corso ul ulica jalan jl vicolo strada largo
street_ending: straat laan gracht plein gatan vägen vej gade veien katu
particle: van von de der den da das do dos la las los le bin bint ibn al el del della di du y e ter
mail_provider: example gmail googlemail yahoo hotmail outlook live icloud aol proton(|mail) gmx mail
  yandex web orange qq
role_mailbox: support help info sales billing claims contact service returns care no_reply privacy
given_name: aaliyah aarav aaron abdul abdullah abigail adam aditya adrian ahmad ahmed aiden aiko
  aisha akira alan albert alejandro alex alexander alexandra alexis alfred ali alice alicia alison
  amanda amara amelia amina amir amit amy ana ananya anders andre andrea andreas andrew angela anh
  anil anita anjali ann anna anne anthony antonio anya arjun arthur ashley astrid ava barbara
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
name_field: cognome (voor|achter)naam nazwisko 姓名 氏名
caseless_frame: 我是 我的 我 是 住在 叫 好的 你好 您好 谢谢 です と申します といいます 私は 私の はい 입니다 저는 이에요 예요 네 أنا انا نعم هو هي
  مرحبا شكرا है मेरा मैं हूँ जी ค่ะ ครับ बोल रहा रही हूं से का की के คะ ค่า คือ
user_name: user_name login usuario usuário identifiant benutzername логин
a_person: cliente paciente titular pasajer(o|a) passageir(o|a) persona pessoa personne client(|e) patient(|e|en|in) titulaire passager kund(e|en|in) child
any_name: naam imie namn navn nimi nama
surname: cognome achternaam nazwisko
i_am: मैं 我是 أنا sono ik_ben jestem
is_calling: बोल_(रहा|रही)
amount: quant(o|i|a|e) importo hoeveel bedrag ile kwot(a|ę) kaç ne_kadar tutar* berapa jumlah
  hur_(mycket|många) hvor_(mye|meget|mange) kuinka_(paljon|monta) kolik bao_nhiêu πόσ(α|ο) 多少钱 金额
  いくら 金額 얼마 금액 كم (|ال)مبلغ कितन* כמה เท่าไหร่
