"""The released word lists. The trained reader has taken their place, and nothing reads them."""

from agent.intake.lexicon import any_of

# These hold a billing word, but ask for something that no invoice check can answer.
NOT_ABOUT_A_BILL = any_of(
    r"\b(?:billing|invoice|invoicing) (?:address|e-?mail|contact|details|name)|"
    r"\bpayment (?:method|details|option|info)\w*|\b(?:credit|debit) cards?|\bin charge\b|"
    r"\bcharg(?:er|e (?:my|the) (?:phone|battery|car))|\bpay(?:ing)? attention|\bdouble[- ]check",
    r"rechnungs(?:adresse|anschrift|empfänger)|zahlungs(?:methode|art|mittel|daten)",
    r"adresse de facturation|(?:moyen|mode)s? de paiement|carte de crédit",
    r"账单地址|发票抬头|[支付]{2}方式|付款方式|信用卡",
)

ABOUT_A_BILL = any_of(
    r"\b(?:over|under|re|double-?)?(?:bill(?:s|ed|ing)?|charg(?:e|es|ed|ing)|invoic\w+|"
    r"pa(?:y|id|ying|yments?))\b|\b(?:fees?|refund\w*|reimburs\w+|transactions?|statements?|"
    r"debit\w*|receipts?|surcharges?|deduct\w+|withdrawn?|owed?|costs?|expensive|amounts?|"
    r"credit(?:ed| notes?)|money|purchases?|balance)\b",
    r"rechnung|berechne|abgerechnet|abbuch|abgebucht|eingezogen|lastschrift|belast|zahlung|"
    r"(?:be|ge)zahl|\bzahlen\b|betrag|beträge|gebühr|gutschrift|erstatt|kosten|teuer|kontoauszug",
    r"factur|prélèv|prélev|débit|paiement|\bpay(?:é|ée|és|er|ons)\b|montant|\bfrais\b|rembours|"
    r"relevé|trop[- ]perçu|\bcoût|trop cher",
    r"账单|帳單|发票|發票|扣[费款了钱費]|收[费取費]|费用|費用|付款|支付|退[款费钱]|金额|金額|多收|多扣|计费|收了",
)

# Any other topic shows a complaint about a bill only beside a billing word.
TOPICS_OF_A_BILL = ("duplicate", "proration", "tax", "discount", "price", "refund")
# "Again" and "several times" say little by themselves.
SURELY_DUPLICATE = any_of(r"twice|double|duplicat", r"doppelt", r"deux fois|doublon", r"重复|两笔")

_SEATS = r"(?:seats?|users?|licen[cs]es?)"
_SEATS_DE = r"(?:plätze|nutzer|lizenz|seats|user)"
_SEATS_FR = r"(?:sièges?|utilisateurs?|places?|licences?|postes?)"
_SEATS_ZH = r"(?:席位|用户|坐席|座位|许可|账号)"

# What the customer says has happened. Wishes and denials are taken out first (NOT_CLAIMED).
CLAIMS = {
    "cancel": any_of(
        r"\b(?:cancell?ed|terminated|unsubscribed|cancell?ation|cancell?ing)\b|"
        r"\b(?:account|subscription|plan|contract)\b.{0,20}\b(?:closed|stopped|ended)\b|"
        r"\b(?:closed|stopped|ended) (?:our|my|the) (?:account|subscription|plan|contract)|"
        r"\b(?:told|asked|requested|e-?mailed|wrote|called)\b.{0,40}\b(?:stop|cancel|close|end|"
        r"terminate)\b|\b(?:gave|given|sent)(?: you)?(?: our)? notice",
        r"gekündigt|kündigung|kündigte|(?:abo\w*|vertrag|konto)\b.{0,40}(?:beendet|geschlossen|"
        r"storniert|aufgelöst)|abbestellt",
        r"résiliée?s?\b|résiliation|(?:annulé|clôturé|fermé|arrêté) (?:notre|"
        r"mon|le|l') ?(?:abonnement|"
        r"compte|contrat)|(?:abonnement|compte|contrat)\b.{0,30}(?:annulé|clôturé|fermé)|"
        r"demandé.{0,30}(?:résilier|annuler|arrêter)|désabonné",
        r"(?:已|早就|就|要求|申请).{0,8}(?:取消|退订|注销|终止|停用|关闭)|(?:取消|退订|注销|终止|停用)[了过后]",
    ),
    "pause": any_of(
        r"\b(?:paused|suspended)\b|\bon hold\b",
        r"pausiert",
        r"en pause|suspendu",
        r"暂停[了过]|已经?暂停",
    ),
    "fewer_seats": any_of(
        rf"\b(?:removed|reduced|dropped|cut|lowered|decreased|deleted|"
        rf"went down)\b.{{0,30}}{_SEATS}|"
        rf"{_SEATS}.{{0,20}}\b(?:removed|reduced)\b",
        rf"{_SEATS_DE}.{{0,40}}(?:reduziert|entfernt|verringert|gesenkt|gelöscht)",
        rf"(?:réduit|supprimé|retiré|diminué).{{0,30}}{_SEATS_FR}",
        rf"(?:减少|删除|移除|减)[了到].{{0,8}}{_SEATS_ZH}|{_SEATS_ZH}.{{0,8}}(?:减少|减到|删除)",
    ),
    "other_seats": any_of(
        rf"\b(?:added|increased|changed|adjusted)\b(?! nothing).{{0,25}}{_SEATS}",
        rf"{_SEATS_DE}.{{0,40}}(?:hinzugefügt|geändert|aufgestockt)",
        rf"(?:ajouté|modifié|changé).{{0,25}}{_SEATS_FR}",
        rf"(?:增加|添加|调整|更改)了.{{0,8}}{_SEATS_ZH}",
    ),
    "downgrade": any_of(
        r"\bdowngraded\b|\b(?:our|my|the) downgrade|\b(?:moved|switched|changed) to .{0,10}"
        r"(?:cheaper|smaller|lower)",
        r"herabgestuft|downgegrade|(?:kleiner|günstiger)\w* (?:tarif|plan|paket).{0,20}gewechselt",
        r"rétrogradé|passée?s? (?:à|au).{0,25}(?:inférieur|moins ch[eè]r)",
        r"降级[了到为]|已经?降级",
    ),
    "plan_change": any_of(
        r"\bupgraded\b|\b(?:switched|changed|moved)\b(?! nothing).{0,25}\b(?:plans?|tier)\b",
        r"(?:tarif|plan|paket).{0,30}(?:gewechselt|umgestellt)|hochgestuft|upgegrade",
        r"changé (?:de |d')(?:forfait|formule|plan|offre)|passée?s? (?:à la|au|"
        r"à l') ?(?:forfait|formule|"
        r"plan|offre)",
        r"升级[了到为]|已经?升级|[更换改]{1,2}[了成到].{0,8}(?:套餐|方案)",
    ),
    "discount": any_of(
        r"\b(?:promised|offered|agreed|quoted|told|given|granted|supposed|entitled|negotiated)\b"
        r".{0,50}(?:discount|coupon|% off|percent off|(?:lower|special|reduced) (?:price|rate))|"
        r"(?:discount|coupon|promo|voucher).{0,40}\b(?:promised|agreed|missing|"
        r"not (?:been )?applied)|"
        r"n't (?:been )?appl\w+.{0,20}(?:discount|coupon)|(?:discount|"
        r"coupon).{0,20}n't (?:been )?appl|"
        r"\b(?:our|my) (?:\S+ )?(?:discount|coupon|promo code|voucher)",
        r"(?:rabatt|nachlass|gutschein|sonderpreis).{0,50}(?:zugesagt|versprochen|vereinbart|fehlt|"
        r"zugesichert)|(?:zugesagte|versprochene|vereinbarte|"
        r"unser)\w* (?:rabatt|nachlass|gutschein)",
        r"(?:promis|convenu|accordé).{0,50}(?:remise|réduction|rabais)|(?:remise|réduction|rabais)"
        r".{0,40}(?:promis|convenu|pas (?:été )?appliqu|manque)|(?:notre|ma) (?:remise|réduction)",
        r"(?:承诺|答应|说好|约定).{0,20}(?:折|优惠)|(?:折扣|优惠).{0,8}(?:没有?|未)",
    ),
}

NOT_CLAIMED = any_of(
    r"(?:\bnot|n't|\bnever|\bif (?:we|i)|\b(?:consider(?:ing)?|"
    r"thinking (?:of|about)|will be|before))"
    r" (?:yet |been |even |had |have )?(?:cancell?|terminat|paus|upgrad|downgrad|"
    r"remov|add|chang|switch)\w*|"
    r"\bcancell?ed (?:invoice|payment|card|order|transaction)|\bcancellation (?:policy|fee|terms)|"
    r"\b(?:invoice|payment|card|order|transaction) (?:\w+ ){0,2}cancell?ed",
    r"(?:nicht|nie|nichts) (?:gekündigt|pausiert|geändert|gewechselt)|kündigungsfrist",
    r"(?:pas|jamais|rien) (?:résilié|annulé|changé|modifié|ajouté)",
    r"(?:没有?|未|想|如果|怎么|如何).{0,3}(?:取消|退订|升级|降级|暂停)过?",
)

# Common words that belong to one language alone.
LANGUAGE_WORDS = {
    "en": "the is are was were we our my you your and of to for this that what why please invoice "
    "bill charged not have has it i with can there",
    "de": "der die das den dem ist sind wir unser unsere unserer ich mein "
    "meine sie und nicht bitte "
    "rechnung vom im für wurde wurden warum haben ein eine zu über guten abgebucht doppelt",
    "fr": "le la les est sont nous notre nos je mon vous votre et du des pas "
    "facture pourquoi avons "
    "été une pour bonjour merci que ce cette c j l n au deux fois",
    "es": "el los las es nuestra nuestro por qué factura hola gracias cobrado cobraron veces y del "
    "han mi está",
    "it": "il gli è nostra nostro perché fattura buongiorno grazie addebitato "
    "volte della sono abbiamo",
    "pt": "não nossa nosso fatura olá obrigado cobrado vezes foi uma você fomos",
    "nl": "het een wij onze ik mijn niet factuur waarom zijn voor bedankt keer van",
}
SCRIPTS = {"ja": "[\u3040-\u30ff]", "ko": "[\uac00-\ud7af]", "zh": "[\u4e00-\u9fff]"}
SCRIPTS |= {"ru": "[\u0400-\u04ff]", "ar": "[\u0600-\u06ff]"}
