import pytest

from agent.intake.quoting import take_apart

OWN = "Is the bill right?"


@pytest.mark.parametrize(
    "footer",
    [
        "Sent from my iPhone",
        "Sent from Mail for Windows 10",
        "Get Outlook for Android",
        "Von meinem iPad gesendet",
        "Envoyé de mon iPhone",
        "Enviado desde mi iPhone",
        "Enviado do meu smartphone Samsung Galaxy.",
        "Inviato da iPhone",
        "Verzonden vanaf mijn Galaxy",
        "iPhoneから送信",
        "This email and any attachments are confidential.",
        "The information in this message may be privileged.",
        "If you are not the intended recipient, delete it.",
        "If you have received this email in error, please notify us.",
        "Please consider the environment before printing.",
        "Acme Ltd is registered in England and Wales, no. 0123456.",
        "Registered office: 1 High Street, Leeds",
        "Amtsgericht München, HRB 12345",
        "Diese E-Mail enthält vertrauliche Informationen.",
        "Ce message et ses pièces jointes sont confidentiels.",
        "Este mensaje puede contener información confidencial.",
        "Esta mensagem é confidencial.",
        "Le informazioni contenute in questo messaggio sono riservate.",
        "Dit bericht is uitsluitend bestemd voor de geadresseerde.",
        "Ta wiadomość może zawierać informacje poufne.",
        "本邮件及其附件含有保密信息。",
    ],
)
def test_a_footer_is_not_read(footer):
    assert take_apart(f"{OWN}\n{footer}").body == OWN


@pytest.mark.parametrize(
    "request_",
    [
        "Our registered office has moved, please put the new address on the invoice.",
        "Please add our PO number before printing the next one.",
        "Your last email exposed confidential data, so we are closing our account.",
        "We are not the intended recipient of this invoice and never signed up.",
        "We received this email in error, we have no account with you.",
        "Sent from our bank on Monday: 400 EUR.",
        "Sent from my personal account yesterday, 400 EUR.",
        "Sonst gehen wir zum Amtsgericht.",
        "Wir sind nicht der richtige Adressat dieser Rechnung.",
        "Nous ne sommes pas le destinataire de cette facture.",
        "Su correo reveló datos confidenciales, queremos cancelar.",
        "Inviato da noi il bonifico di 400 euro.",
        "Verzonden met de bank op maandag, 400 euro.",
    ],
)
def test_a_request_in_a_footers_words_is_read(request_):
    assert take_apart(f"{OWN} {request_}").body == f"{OWN} {request_}"
