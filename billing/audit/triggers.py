"""Database triggers that keep the audit log append-only and issued credit notes frozen."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db import connections

APPEND_ONLY = (
    "billing_auditentry",
    "billing_auditseal",
    "billing_approval",
    "billing_creditnotepdf",
)
FROZEN_COLUMNS = (
    "customer_id, invoice_id, purpose, remedy, currency, amount, number, net, tax, "
    "is_legal_document, document, inputs, decided_at, decided_by_id, cause, proven_amount, "
    "review, basis, revision, returned_before, reverses_id, route"
)
_REFUSE = """
CREATE OR REPLACE FUNCTION billsleuth_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE EXCEPTION '% cannot be changed', TG_TABLE_NAME USING ERRCODE = 'restrict_violation';
END $$"""


class Guard(NamedTuple):
    table: str
    operation: str
    condition: str = ""

    @property
    def name(self) -> str:
        return f"{self.table}_no_{self.operation.split()[0].lower()}"


def _guards(vendor: str) -> Iterator[Guard]:
    for table in APPEND_ONLY:
        yield Guard(table, "UPDATE")
        yield Guard(table, "DELETE")
    yield Guard("billing_creditnote", f"UPDATE OF {FROZEN_COLUMNS}", "WHEN (OLD.number <> '')")
    yield Guard("billing_creditnote", "DELETE", "WHEN (OLD.number <> '')")
    if vendor == "postgresql":
        yield from (Guard(table, "TRUNCATE") for table in (*APPEND_ONLY, "billing_creditnote"))


def tables_exist(using: str = "default") -> bool:
    return "billing_auditentry" in connections[using].introspection.table_names()


def install(using: str = "default") -> None:
    connection = connections[using]
    absent, tables = missing(using), connection.introspection.table_names()
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_REFUSE)
        for guard in _guards(connection.vendor):
            if guard.name not in absent or guard.table not in tables:  # As after a partial migrate.
                continue
            when = f"{guard.name} BEFORE {guard.operation} ON {guard.table}"
            if connection.vendor == "postgresql":
                scope = "STATEMENT" if guard.operation == "TRUNCATE" else "ROW"
                cursor.execute(
                    f"CREATE OR REPLACE TRIGGER {when} FOR EACH {scope} {guard.condition} "
                    "EXECUTE FUNCTION billsleuth_refuse()"
                )
            else:
                cursor.execute(
                    f"CREATE TRIGGER {when} {guard.condition} "
                    f"BEGIN SELECT RAISE(ABORT, '{guard.table} cannot be changed'); END"
                )


def remove(using: str = "default") -> None:
    connection = connections[using]
    if not tables_exist(using):
        return
    with connection.cursor() as cursor:
        for guard in _guards(connection.vendor):
            on_table = f" ON {guard.table}" if connection.vendor == "postgresql" else ""
            cursor.execute(f"DROP TRIGGER IF EXISTS {guard.name}{on_table}")


def missing(using: str = "default") -> list[str]:
    connection = connections[using]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT tgname FROM pg_trigger WHERE tgenabled IN ('O', 'A')")
        else:
            cursor.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        present = {name for (name,) in cursor.fetchall()}
    return [guard.name for guard in _guards(connection.vendor) if guard.name not in present]
