import csv
import io
import json
import re
import zipfile
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest
from django.core.management import CommandError, call_command

from billing import models
from billing.importers import sources
from billing.importers.numbers import read_number
from billing.importers.template import write_template
from tests.kit.company import ledger, load, metered_ledger

pytestmark = [pytest.mark.django_db, pytest.mark.any_database]
TABLES = ledger(seats=150, name="Müller & Söhne")
MONEY, DAY = re.compile(r"\d+\.\d\d"), re.compile(r"\d{4}-\d\d-\d\d")


def write(folder, cell=str, header=str, above="", encoding="utf-8", tables=TABLES, **dialect):
    folder.mkdir(exist_ok=True)
    for name, rows in tables.items():
        text = io.StringIO(above)
        text.seek(0, io.SEEK_END)
        writer = csv.writer(text, **dialect)
        writer.writerow(map(header, rows[0]))
        writer.writerows([cell(str(value)) for value in row.values()] for row in rows)
        (folder / f"{name}.csv").write_bytes(text.getvalue().encode(encoding))
    return folder


def money_as(write_amount):
    return lambda text: (
        write_amount(Decimal(text)) if MONEY.fullmatch(text) and text != "0.10" else text
    )


def german(text):
    text = money_as(lambda amount: f"{amount:,} $".translate(str.maketrans(",.", ".,")))(text)
    return (
        f"{date.fromisoformat(text):%d.%m.%Y}"
        if DAY.fullmatch(text)
        else text.replace("0.10", "10 %")
    )


def run(*arguments):
    call_command("import_ledger", *map(str, arguments), stdout=(out := io.StringIO()))
    return out.getvalue()


def assert_same_books_as_a_clean_file(tables=TABLES):
    assert all(count.new == count.changed == 0 for count in load(tables).tables.values())


@pytest.mark.parametrize(
    "saved",
    [
        {},
        {"delimiter": ";", "cell": german, "encoding": "cp1252"},
        {"delimiter": "\t", "encoding": "utf-16"},
        {"encoding": "utf-8-sig", "lineterminator": "\n"},
        {"cell": money_as("${:,}".format)},
        {"header": lambda name: f" {name.replace('_', ' ').title()} "},
        {"above": "Export of 1 April,,\n,,\n\n", "lineterminator": "\r\n\r\n"},
        {"cell": lambda text: {"paid": "Paid", "month": "MONTHLY", "USD": "usd"}.get(text, text)},
    ],
)
def test_files_as_people_save_them_give_the_same_books(tmp_path, saved):
    run(write(tmp_path / "ledger", **saved))
    assert_same_books_as_a_clean_file()


def test_a_zip_gives_the_same_books(tmp_path):
    with zipfile.ZipFile(tmp_path / "l.zip", "w") as archive:
        for file in write(tmp_path / "ledger").iterdir():
            archive.write(file, f"export/{file.name}")
            archive.writestr(f"__MACOSX/._{file.name}", b"\0\5")
    run(tmp_path / "l.zip")
    assert_same_books_as_a_clean_file()


@pytest.mark.parametrize("tables", [TABLES, metered_ledger()])
def test_the_template_filled_with_typed_cells_gives_the_same_books(tmp_path, tables):
    def typed(text):
        if re.search(r"\dT\d", text):
            return datetime.fromisoformat(text).replace(tzinfo=None)
        if MONEY.fullmatch(text):
            return float(text) * (1 + 3e-16)
        return date.fromisoformat(text) if DAY.fullmatch(text) else text

    write_template(template := io.BytesIO())
    workbook = openpyxl.load_workbook(template)
    for name, rows in tables.items():
        headers = [cell.value for cell in workbook[name][1]]
        for row in rows:
            workbook[name].append([typed(str(row.get(header) or "")) for header in headers])
    workbook["tax_rates"]["C2"].number_format = "0%"
    workbook.save(tmp_path / "books.xlsx")
    run(tmp_path / "books.xlsx", "--timezone=UTC")
    assert_same_books_as_a_clean_file(tables)


@pytest.mark.parametrize(
    ("table", "column", "value", "option", "stored"),
    [
        ("plans", "unit_price", "1.230", "--decimal-mark=,", 1230_00),
        ("plans", "unit_price", "1,230", "--decimal-mark=.", 1230_00),
        ("tax_rates", "valid_from", "03/04/2026", "--date-order=mdy", date(2026, 3, 4)),
    ],
)
def test_what_is_ambiguous_names_its_column_and_the_option(
    tmp_path, table, column, value, option, stored
):
    folder = write(tmp_path / "l", tables={table: [TABLES[table][0] | {column: value}]})
    with pytest.raises(
        CommandError, match=f"{table}.csv, row 2, column {column}: .*{option.split('=')[0]}"
    ):
        run(folder)
    run(folder, option)
    assert (
        getattr({"plans": models.Plan, "tax_rates": models.TaxRate}[table].objects.get(), column)
        == stored
    )


def test_three_decimals_are_plain_for_a_currency_that_has_them(tmp_path):
    run(
        write(
            tmp_path / "l",
            tables={"plans": [TABLES["plans"][0] | {"unit_price": "4.500", "currency": "KWD"}]},
        )
    )
    assert models.Plan.objects.get().unit_price == 4_500


def test_a_column_may_not_mix_decimal_marks(tmp_path):
    first, second = TABLES["plans"]
    with pytest.raises(
        CommandError, match="row 3, column unit_price: '30,00' is written differently"
    ):
        run(write(tmp_path / "l", tables={"plans": [first, second | {"unit_price": "30,00"}]}))


@pytest.mark.parametrize(
    ("text", "value"),
    [("(1,234.50)", "-1234.5"), ("CHF 1'438.44", "1438.44"), ("−5.00", "-5"), ("12.50-", "-12.5")],
)
def test_accountants_numbers(text, value):
    assert read_number(text, ".")[0] == Decimal(value)


def test_a_saved_mapping_loads_another_systems_export(tmp_path):
    (tmp_path / "Products.csv").write_text("SKU,Title,Cycle,Price\nsmall,Small,M,10.00\n")
    plans = {
        "file": "Products.csv",
        "columns": {"id": "SKU", "name": "Title", "interval": "Cycle", "unit_price": "Price"},
        "values": {"interval": {"M": "month"}},
        "defaults": {"currency": "USD"},
    }
    (tmp_path / "map.json").write_text(json.dumps({"tables": {"plans": plans}}))
    run(tmp_path / "Products.csv", "--mapping", tmp_path / "map.json", "--save-mapping=shop")
    assert re.search(r"plans +0 +0 +1", run(tmp_path / "Products.csv", "--mapping=shop"))
    assert models.Plan.objects.get().unit_price == 10_00


def test_a_zip_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "l.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("plans.csv", "0" * 2000)
    with pytest.raises(CommandError, match="unpacks to more than the limit"):
        run(tmp_path / "l.zip")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        (b"PK\x03\x04junk", "archive cannot be read"),
        (b"id,name\n1,x\n", "column interval: the header lacks"),
        (b"id,name,interval,unit_price,currency\n1,a,b,month,1,USD\n", "is a comma unquoted"),
    ],
)
def test_an_unusable_file_names_the_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "plans.csv").write_bytes(content)
    with pytest.raises(CommandError, match=cause):
        run(tmp_path / "plans.csv")
