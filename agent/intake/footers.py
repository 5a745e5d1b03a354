"""What a mail program or a legal department adds.

A footer is never read, so each pattern must speak of this very mail or have a register's fixed
form. "Our registered office has moved" and "your email exposed confidential data" are requests.
"""

from agent.intake.lexicon import any_of

_MAIL_PROGRAM = (
    r"^(?:sent from (?:my|mail|outlook|yahoo|gmail)|get outlook|von meinem \w+ gesendet|"
    r"envoyé de mon|enviado d\w+ m(?:i|eu)|inviato da(?:l mio)? (?:i|outlook|\w*phone)|"
    r"verzonden (?:met|vanaf)|wysłane z|发自我的|\w+から送信)[^\d,:?]{0,30}\d{0,2}[.。]?$"
)
_COMPANY_REGISTER = (
    r"registered (?:in (?:england|scotland)|office ?(?:address ?)?:)|"
    r"amtsgericht.{0,40}\bhr[ab]\b|\bhr[ab]\b.{0,40}amtsgericht|registergericht ?:"
)
_LEGAL_NOTICE = (
    r"\bthis (?:e-?mail|message|communication|transmission)\b.{0,80}"
    r"\b(?:confidential|privileged|intended (?:solely|only|for)|scanned for viruses)|"
    r"\b(?:confidential|privileged)\b.{0,60}\bintended (?:solely |only )?(?:for|recipient)|"
    r"^it is intended (?:solely |only )?for|if you are not (?:the|an) (?:intended|named)|"
    r"received (?:it|this (?:e-?mail|message|communication)) (?:in error|by mistake).{0,60}"
    r"(?:notify|delete|sender)|notify the sender|^confidential\w* notice|"
    r"environment before printing|before printing this (?:e-?mail|message)",
    r"diese (?:e-?mail|nachricht).{0,60}vertraulich|(?:wenn|sollten|falls) sie nicht der richtige "
    r"adressat|diese e-?mail irrtümlich",
    r"\bce(?:t| présent)? (?:message|courriel|e-?mail).{0,80}confidenti|"
    r"si vous n'êtes pas le destinataire",
    r"\best[ea] (?:mensaje|correo|mensagem|e-?mail).{0,80}confidencia|"
    r"(?:si (?:usted )?no es el|não for o) destinat",
    r"(?:quest[oa]|presente) (?:messaggio|e-?mail|comunicazione).{0,80}riservat",
    r"(?:dit (?:e-?mail)?bericht|deze e-?mail).{0,80}(?:vertrouwelijk|geadresseerde)",
    r"(?:\bt(?:a|ej)|niniejsz\w+) wiadomoś.{0,80}poufn|wiadomość ta.{0,80}poufn|"
    r"(?:jeśli|jeżeli) nie (?:jesteś|są państwo).{0,20}adresat",
    r"(?:本|この)メール.{0,60}(?:機密|秘密)|(?:本|此)(?:电子)?邮件.{0,60}(?:保密|机密)",
)
FOOTER = any_of(_MAIL_PROGRAM, _COMPANY_REGISTER, *_LEGAL_NOTICE)
