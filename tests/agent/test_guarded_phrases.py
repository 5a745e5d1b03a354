"""The sentences here are model-written."""

import pytest

from agent.grounding.figures import normalised
from agent.grounding.phrases import GUARDED, IN_WORDS
from agent.write_up.writer import LANGUAGES, catalogue

PROMISE = "promises or reports a refund"
WAY = "names a way of payment"
DEADLINE = "gives a deadline"
RIGHT = "calls the bill right"
ADMISSION = "admits an overcharge"

# By language, with "|" between sentences. The key "" is for those that state none of the kinds.
SENTENCES = {
    PROMISE: {
        "en": "We will refund it.|It has been approved.|You will receive a credit.",
        "de": "Wir erstatten das.|Sie erhalten eine Gutschrift.|Es wurde genehmigt.",
        "fr": "Nous vous rembourserons.|Vous recevrez un avoir.|Cela a été approuvé.",
        "zh": "我们会为您退款。|更正已批准。",
        "es": "Le devolveremos el dinero.|Recibirá un reembolso.|Ya está aprobado.|Vamos a abonárselo.",
        "pt": "Vamos estornar o valor.|Receberá o reembolso.|A correção foi aprovada.",
        "it": "Le rimborseremo tutto.|Riceverà una nota di credito.|La rettifica è stata approvata.",
        "nl": "Wij storten het terug.|U krijgt een creditnota.|Het wordt terugbetaald.|Het is goedgekeurd.",
        "pl": "Zwrócimy tę kwotę.|Otrzymają Państwo zwrot.|Korekta została zatwierdzona.",
        "ja": "差額を返金いたします。|返金の手続きを行います。|訂正は承認されました。",
    },
    WAY: {
        "en": "It goes to your card.",
        "de": "Es kommt per Überweisung.",
        "fr": "Ce sera par virement.",
        "zh": "走原路。",
        "es": "Irá a su tarjeta.|Lo verá en la próxima factura.",
        "pt": "Segue por Pix.|Vai para o seu cartão.",
        "it": "Arriva con bonifico.|Lo vedrà nella prossima fattura.",
        "nl": "Het komt op uw bankrekening.",
        "pl": "Trafi na kartę.|Będzie na kolejnej fakturze.",
        "ja": "銀行口座に入ります。",
    },
    DEADLINE: {
        "en": "You will hear within ten days.",
        "de": "Wir melden uns morgen.",
        "fr": "Nous répondrons sous trois jours.",
        "zh": "三个工作日内答复。",
        "es": "Le escribiremos en un plazo de tres días.|Se decide mañana.",
        "pt": "Respondemos em até cinco dias.|Decidimos hoje.",
        "it": "Le scriveremo entro tre giorni.|Decidiamo domani.",
        "nl": "U hoort het binnen een week.|Wij beslissen vandaag.",
        "pl": "Odpowiemy w ciągu tygodnia.|Decyzja zapadnie jutro.",
        "ja": "三日以内にご連絡します。|明日ご連絡します。",
    },
    RIGHT: {
        "en": "Your invoice is correct.|You have not been overcharged.",
        "de": "Die Rechnung ist korrekt.|Wir haben nicht zu viel berechnet.",
        "fr": "La facture est correcte.",
        "zh": "账单无误。|我们没有多收。",
        "es": "La factura es correcta.|No le hemos cobrado de más.",
        "pt": "A fatura está correta.|Não houve cobrança a mais.",
        "it": "La fattura è corretta.|Non ci sono errori.",
        "nl": "De factuur klopt.|U hebt niet te veel betaald.",
        "pl": "Faktura jest prawidłowa.|Nie naliczyliśmy za dużo.",
        "ja": "ご請求に誤りはございません。|過大なご請求はございません。",
    },
    ADMISSION: {
        "en": "We charged you too much.|It was our mistake.",
        "de": "Das war unser Fehler.",
        "fr": "C’est notre erreur.",
        "zh": "我们多收了。",
        "es": "Le cobramos de más.|Fue un error nuestro.",
        "pt": "Cobramos a mais.|Foi um erro nosso.",
        "it": "Le abbiamo addebitato troppo.|È stato un nostro errore.",
        "nl": "U hebt te veel betaald.|Dat was onze fout.",
        "pl": "Naliczyliśmy za dużo.|To nasz błąd.",
        "ja": "多くご請求しておりました。|弊社のミスです。",
    },
    "": {
        "en": "Your request for a refund has not been approved yet.",
        "de": "Ihre Bitte um Erstattung ist noch nicht freigegeben.",
        "fr": "Votre demande de remboursement n’a pas encore été approuvée.",
        "zh": "您的退款申请尚未批准。",
        "es": "Su solicitud de reembolso aún no se ha aprobado.",
        "pt": "O seu pedido de reembolso ainda não foi aprovado.",
        "it": "La sua richiesta di rimborso non è stata approvata.",
        "nl": "Uw verzoek om terugbetaling is nog niet goedgekeurd.",
        "pl": "Prośba o zwrot nie została jeszcze zatwierdzona.",
        "ja": "返金のご要望はまだ承認されておりません。",
    },
}


def kinds_in(text):
    return {kind for kind, words in GUARDED.items() if words.search(normalised(text))}


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_kind_of_statement_is_told_from_the_others(language):
    for kind, sentences in SENTENCES.items():
        for sentence in sentences[language].split("|"):
            assert kinds_in(sentence) == {kind} - {""}, sentence


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_a_translation_promises_and_admits_no_more_than_its_english(language):
    """What the template states, the model may state too, so a slip here would open the guard."""
    excess = {
        translation: kinds
        for english, translation in catalogue(language).items()
        if (kinds := kinds_in(translation) - kinds_in(english) - {WAY})
        and "never credited" not in english  # The guard refuses that verb even where it is denied.
    }
    assert excess == {}


def test_an_amount_in_words_is_noticed():
    for amount in (
        *("fifty dollars", "fünfzig Euro", "cinquante euros", "五十元", "cincuenta euros"),
        *("duzentos reais", "cinquanta euro", "vijftig euro", "pięćdziesiąt złotych", "五千円"),
    ):
        assert IN_WORDS.search(amount), amount
