"""Compiles a query once. For one account, building SQL costs more than running it."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, wraps
from typing import Any, ParamSpec

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import QuerySet

P = ParamSpec("P")
Row = Sequence[Any]

_STAND_IN = 7_777_777_000  # No constant in a query is this large.


def prepared(build: Callable[P, QuerySet[Any, Any]]) -> Callable[P, Iterable[Row]]:
    """For `values_list`. Arguments are positional integers that change only its parameters."""

    @cache
    def compiled(arguments: int) -> tuple[str, Sequence[Any], Any, Any]:
        stand_ins: Any = range(_STAND_IN, _STAND_IN + arguments)
        compiler = build(*stand_ins).query.get_compiler(DEFAULT_DB_ALIAS)  # type: ignore[call-arg]
        sql, parameters = compiler.as_sql()
        return sql, parameters, compiler, compiler.get_converters([c[0] for c in compiler.select])

    @wraps(build)
    def rows(*arguments: P.args, **_: P.kwargs) -> Iterable[Row]:
        sql, parameters, compiler, converters = compiled(len(arguments))
        given: dict[Any, Any] = dict(enumerate(arguments, _STAND_IN))
        with connection.cursor() as cursor:
            cursor.execute(sql, [given.get(each, each) for each in parameters])
            found = cursor.fetchall()
        return map(tuple, compiler.apply_converters(found, converters)) if converters else found

    return rows
