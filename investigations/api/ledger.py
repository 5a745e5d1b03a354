from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from billing.importers.ledger import ImportReport, import_records
from billing.importers.options import WritingOptions
from billing.importers.schema import IMPORTED
from investigations.access import tokens
from investigations.api import idempotency
from investigations.api.access import token_of
from investigations.api.parsing import require_single_values
from investigations.models import ApiToken

_TABLES = {
    "type": "object",
    "additionalProperties": False,
    "minProperties": 1,
    "properties": {
        name: {
            "type": "array",
            "items": {
                "type": "object",
                "required": [column.name for column in table.columns if column.required],
                "description": f"Columns: {', '.join(table.names)}.",
            },
        }
        for name, table in IMPORTED.items()
    },
}


class OptionsSerializer(serializers.Serializer[Any]):
    dry_run = serializers.BooleanField(required=False)
    correct = serializers.BooleanField(required=False)
    complete_through = serializers.DateField(required=False)


class LedgerView(APIView):
    scope = ApiToken.Scope.LEDGER
    max_body_bytes = 20 * 2**20

    @extend_schema(
        request={"application/json": _TABLES},
        parameters=[OptionsSerializer],
        responses=ImportReport,
    )
    def post(self, request: Request) -> Response:
        """Updates the ledger by id, whole or not at all, with the checks of `import_ledger`."""
        require_single_values(request)
        options = OptionsSerializer(data=request.query_params)
        options.is_valid(raise_exception=True)
        records = request.data
        if not records or not isinstance(records, dict):
            raise serializers.ValidationError("Send an object with a list of rows for each table.")

        def load() -> Response:
            report = import_records(
                records=records,
                actor=tokens.actor_of(token_of(request)),
                now=timezone.now(),
                writing=WritingOptions(**options.validated_data),
            )
            return Response(report.model_dump())

        # An import validates before it locks, and is harmless to repeat.
        return idempotency.once(request, load, atomic=False)
