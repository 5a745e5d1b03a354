"""An empty workbook to fill in: a sheet for each table, with a note on each header."""

from typing import IO

from billing.importers.schema import IMPORTED, Column, Kind

_FORMS = {
    Kind.FLAG: "true or false",
    Kind.CURRENCY: "An ISO code, such as EUR",
    Kind.ZONE: "Such as Europe/Berlin",
    Kind.WHOLE: "A whole number",
    Kind.QUANTITY: "A number, such as 25 or 0.75",
    Kind.PRICE: "In major units, such as 39.00 or 0.0014",
    Kind.MONEY: "In major units, such as 39.00",
    Kind.COUPON_VALUE: "25 for 25%, or an amount",
    Kind.RATE: "0.19 or 19%",
    Kind.DATE: "Such as 2026-03-31",
    Kind.TIME: "Such as 2026-03-31T09:30:00+00:00, or a date for the start of the customer's day",
}


def _help(column: Column) -> str:
    form = ", ".join(column.choices) or _FORMS.get(column.kind, "Text")
    if column.name == "plan_ids":
        form = "Ids among the plans, with | between them"
    if column.refers_to:
        form = f"An id among the {column.refers_to}"
    return f"{'Required' if column.required else 'Optional'}. {form}."


def write_template(file: IO[bytes]) -> None:
    from openpyxl import Workbook
    from openpyxl.comments import Comment
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    workbook = Workbook()
    workbook.remove(workbook.worksheets[0])
    for table in IMPORTED.values():
        sheet = workbook.create_sheet(table.name)
        sheet.freeze_panes = "A2"
        for number, column in enumerate(table.columns, 1):
            header = sheet.cell(1, number, column.name)
            header.font = Font(bold=column.required)
            header.comment = Comment(_help(column), "BillSleuth")
            dimensions = sheet.column_dimensions[get_column_letter(number)]
            dimensions.width = 22
            if column.kind is Kind.TEXT:
                dimensions.number_format = "@"  # Or an id of 007 becomes 7.
    workbook.save(file)
