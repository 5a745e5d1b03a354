"""The few words that code needs: what a figure counts, and which reason to give first.

What a sentence asks is not decided here, but by the trained reader. The languages come in the
order en, de, fr, es, pt, it, nl, pl, ja, zh, and share a stem where they can.
"""

import re


def any_of(*languages: str) -> re.Pattern[str]:
    return re.compile("|".join(languages), re.IGNORECASE)


SEATS = (
    r"(?:seats?|users?|licen[cs]es?|people|persons?|"
    r"plätzen?|(?:be)?nutzern?|lizenz(?:en)?|personen|zugänge|"
    r"places?|sièges?|utilisateurs?|postes?|personnes|"
    r"usu[aá]rios?|licen[cç]i?as?|puestos?|asientos?|personas|utilizadores|pessoas|"
    r"utenti|licenz[ae]|postazioni|posti|persone|gebruikers?|licenties?|plekken|mensen|"
    r"użytkownik\w{0,3}|licencj\w|stanowisk\w?|miejsca?|osób|osoby)\b|"
    r"ユーザー?|ライセンス|シート|アカウント|[席名人]|用户|坐席|座位|许可|账号"
)
MONTHS = r"(?:months?|monate?n?|mois|m[eê]s(?:es|[ei])?|maand(?:en)?|miesi[ąę]c\w?)\b|[个かヶカ]月"
DAYS = r"(?:days?|tagen?|jours?|d[ií]as?|giorni|dagen|dni)\b|天|日間"
WEEKS = r"(?:weeks?|wochen?|semaines?|semanas?|settiman[ae]|weken|tygodni\w?)\b|周|週間"
YEARS = r"(?:years?|jahre?n?|ans?|a[ñn]os?|ann[oi]|jaar|rok|lata?)\b|年"
PERCENT = r"%|per ?cento?|pro[zc]ent|pour ?cent|por ?ci?ento|パーセント"

COUNTS = {
    word: count
    for numbers in (
        "one two three four five six seven eight nine ten eleven twelve",
        "einem|einer|einen|ein zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
        "un|une deux trois quatre cinq six sept huit neuf dix onze douze",
        "una dos tres cuatro cinco seis siete ocho nueve diez once doce",
        "um|uma dois|duas três quatro cinco seis sete oito nove dez onze doze",
        "uno due tre quattro cinque sei sette otto nove dieci undici dodici",
        "een|één twee drie vier vijf zes zeven acht negen tien elf twaalf",
        "jeden dwa|dwóch trzy|trzech cztery pięć sześć siedem osiem dziewięć dziesięć",
        "一 二|两 三 四 五 六 七 八 九 十 十一 十二",
    )
    for count, words in enumerate(numbers.split(), 1)
    for word in words.split("|")
}

# A topic only puts the likeliest of an invoice's reasons first.
TOPICS = {
    "duplicate": any_of(
        r"twice|doubl|duplic|doppel|zweimal|deux fois|doble|dos veces|duas vezes|doppi|due volte|"
        r"dubbel|twee keer|podwójn|dwa razy|二重|重[复複]|两[次笔张]"
    ),
    "proration": any_of(
        r"pro[- ]?r?rat|(?:unused|remaining) time|partial|anteilig|propor[czs]|naar rato|"
        r"日割|按比例|按天"
    ),
    "tax": any_of(
        r"\b(?:tax\w*|vat|gst|tva|iva|btw|mwst|ust)\b|steuer|impuesto|impost|podat|[税稅]"
    ),
    "discount": any_of(
        r"discount|coupon|promo|voucher|% off|rabat|gutschein|nachlass|remise|réduction|rabais|"
        r"descuento|sconto|desconto|korting|zniżk|割引|クーポン|折|[优優]惠"
    ),
    "price": any_of(r"\bpric|preis|\bprix|tarif|precio|preço|prezz|prijs|\bcen[ay]|[价価價]"),
    "increase": any_of(
        r"jump|increas|higher|(?:went|gone|go) up|more than|gestiegen|höher|erhöh|teurer|"
        r"aug?ment|plus élevé|hausse|subi[dóu]|hoger|gestegen|wzros|wyższ|高く|上が|涨|变贵"
    ),
    "renewal": any_of(
        r"renew|annu[ae]l|anual|yearly|verläng|jährlich|jahres|renouvel|renova|rinnov|verleng|"
        r"odnowi|更新|续[费订]|年[费額]"
    ),
    "refund": any_of(
        r"refund|money back|erstatt|geld zurück|re+i?mbo[ul]?r?s|rimbors|terug|zwrot|"
        r"返金|退[款费钱]"
    ),
    "cancellation": any_of(
        r"cancel|terminat|\bclosed\b|\bstop|kündig|résili|ann?ul|\bbaja|disd|opge?zeg|rezygn|"
        r"解約|取消|退订|注销"
    ),
    "seats": any_of(rf"\b(?:{SEATS})|\d ?个?(?:{SEATS})|席位|用户|ライセンス"),
    "plan": any_of(
        r"upgrad|downgrad|switch|wechsel|gestuft|forfait|formule|de plano?\b|\bpiano|pakiet|"
        r"プラン|升级|降级|套餐"
    ),
}

# Which way a claimed change went.
DOWN = any_of(
    r"reduc|remov|drop|\bcut\b|lower|decreas|delet|\bdown|fewer|cheaper|smaller|"
    r"reduz|entfern|verringer|gesenkt|gelöscht|herab|kleiner|günstiger|"
    r"rédu|supprim|retir|diminu|baiss|inférieur|rétrograd|\bbaj|\bquit[aé]|elimin|inferior|"
    r"ridot|ridu|rimoss|verlaag|verwijder|terug|zmniejsz|usun|niższ|減|削除|ダウン|减|删除|移除|降"
)
UP = any_of(
    r"\badd(?:ed|ing)\b|increas|upgrad|hinzu|aufgestockt|erhöht|hochgestuft|ajout|aug?ment|"
    r"supérieur|añad|agreg|adicion|aggiun|toegevoegd|doda|zwiększ|追加|増|アップ|增加|添加|升级"
)
CHANGED = any_of(
    r"chang|switch|moved|adjust|änder|wechsel|umgestellt|modifi|passée?s?\b|cambi|\bmud|alter|"
    r"wijzig|overgestapt|zmien|変更|更[改换]|调整|[换改][了成到]"
)
DENIED = any_of(
    r"n't\b|\b(?:not|never|nicht|nie|pas|jamais|no|nunca|não|non|mai|niet|nooit|nigdy)\b|"
    r"ません|ない|[没未不]"
)
PROMISED = any_of(
    r"prom[ie]s|promet|agree|negotia|supposed|meant|told|permanent|should|verspr|zuge[s]|vereinbar|"
    r"sollte|convenu|devait|acord|combin|concord|beloof|afgesproken|obiec|uzgodn|"
    r"約束|はず|承诺|答应|说好"
)
EXEMPT = any_of(
    r"exempt|reverse.charge|befreit|exon[eé]r|autoliquid|exent|isent|esent|vrijgesteld|verlegd|"
    r"zwolni|免税|非課税"
)

# Possessive and bounded: runs of spaces or digits that can be split in many ways take for ever.
_INVOICE = r"invoice|bill|rechnung|fac?t+u+r[aeyę]?|請求書|账单|发票"
REFERENCE = re.compile(
    rf"(?:(?P<noun>{_INVOICE})(?:s?nummer|号码?|编号|番号)?"
    r"\s*+(?:number|n[uú]mero|numéro|nummer|numer|n\.?[°o]\.?|nr\.?|n\.|#)?|#)\s*+:?\s*+#?"
    r"(?P<reference>[A-Z/_-]{0,40}+\d[A-Z0-9/_-]{0,60}+)(?![.,]?\d)",
    re.IGNORECASE | re.ASCII,
)
