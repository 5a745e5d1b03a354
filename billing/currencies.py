"""How many decimals each currency has. Stored amounts depend on it, so no library may decide.

These are ISO 4217's minor units as published on 1 January 2026. Changing one takes a migration
that rescales the books; `models.Currency` records what they were stored with.
"""

_NOT_TWO = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF "
    "ADP BYR ESP ITL LUF MGF TRL",  # The second row is withdrawn, but may be in old books.
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
_DIGITS = {code: digits for digits, codes in _NOT_TWO.items() for code in codes.split()}


def digits_of(currency: str) -> int:
    return _DIGITS.get(currency, 2)


# Roughly 300 US dollars, rounded down, in major units. It is a start for finance to change, and no
# exchange rate. Most others are worth less than a dollar, so 300 errs towards a second approver.
_ABOUT_300_DOLLARS = {
    90: "BHD KWD OMR",
    200: "JOD",
    1_000: "AED BRL ILS MYR PEN PLN QAR RON SAR",
    2_000: "CNY DKK HKD MAD NOK SEK",
    5_000: "CZK MXN THB TRY TWD UAH ZAR EGP",
    15_000: "INR PHP RUB",
    30_000: "BDT ISK JPY KES RSD",
    80_000: "HUF LKR PKR",
    250_000: "ARS CLP KRW NGN",
    1_000_000: "COP UGX",
    4_000_000: "IDR VND",
}
_SECOND_APPROVER = {c: major for major, codes in _ABOUT_300_DOLLARS.items() for c in codes.split()}


def second_approver_from(currency: str) -> int:
    """In minor units."""
    minor: int = _SECOND_APPROVER.get(currency, 300) * 10 ** digits_of(currency)
    return minor
