from decimal import Decimal
from fractions import Fraction
from typing import Any

from django.db import models

from billing.money import Exact, exact, quantity_text
from billing.text import folded


class ExactField(models.Field[Any, Any]):
    """A number that may have decimals, read as an `int` if it is whole and a `Fraction` if not.

    SQLite would keep a decimal as a float. Its column has no type, so that whole numbers stay
    integers and the others stay text.
    """

    empty_strings_allowed = False

    def db_type(self, connection: Any) -> str:
        return "blob" if connection.vendor == "sqlite" else "numeric"

    def from_db_value(self, value: Any, *_: Any) -> Exact | None:
        return value if value is None or type(value) is int else self.to_python(value)

    def to_python(self, value: Any) -> Exact | None:
        if isinstance(value, Decimal) and value == (whole := int(value)):
            return whole
        return None if value is None else exact(value)

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        number = self.to_python(value)
        return quantity_text(number) if isinstance(number, Fraction) else number


class FoldedNameField(models.TextField[str, str]):
    """The row's `name`, for searching. Neither database can ignore accents without an extension.

    `save` fills it. Whoever writes a name with `update` or SQL must write this too.
    """

    def pre_save(self, model_instance: Any, add: bool) -> str:
        setattr(model_instance, self.attname, value := folded(model_instance.name))
        return value
