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
