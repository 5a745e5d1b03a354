"""What the desk's lists and action pages share."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import models
from django.forms.models import model_to_dict
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.http import content_disposition_header
from unfold.admin import ModelAdmin, TabularInline
from unfold.paginator import InfinitePaginator

from billing import audit
from billing.errors import RefusedError
from investigations.accounting.spreadsheets import Sheet, csv_lines
from investigations.admin.site import site
from investigations.web.parts.access import actor_of


class _ReadOnly:
    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ReadOnlyInline(_ReadOnly, TabularInline):  # type: ignore[misc]
    extra = 0


class _CountingPaginator(Paginator[Any]):
    template_name = "desk/pages.html"


class ReadOnlyAdmin(_ReadOnly, ModelAdmin):  # type: ignore[misc]
    """It does not count its rows, so that a long list opens as fast as a short one."""

    paginator = InfinitePaginator
    show_full_result_count = False
    list_per_page = 50
    list_max_show_all = 0

    def get_paginator(self, request: HttpRequest, queryset: Any, per_page: int, *args: Any) -> Any:
        """But a list with actions must, since it offers to select them all."""
        return (_CountingPaginator if self.actions else self.paginator)(queryset, per_page, *args)


class OwnPageAdmin(ReadOnlyAdmin):
    """A list whose rows open a page of our own."""

    page_name: str

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        concrete = self.model._meta.concrete_model._meta
        return request.user.has_perm(f"{concrete.app_label}.view_{concrete.model_name}")

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        if not object_id.isdecimal():
            return super().change_view(request, object_id, *args, **kwargs)
        return redirect(f"admin:{self.page_name}", int(object_id))


class AuditedAdmin(ModelAdmin):
    """Every change goes in the audit log, with its old and new values."""

    def snapshot(self, obj: models.Model) -> dict[str, Any]:
        return model_to_dict(obj)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        form.before = self.snapshot(self.model._default_manager.get(pk=obj.pk)) if change else {}
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if changes := audit.changes_between(form.before, self.snapshot(form.instance)):
            self.record(request, "changed" if change else "added", form.instance, changes)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.record(request, "deleted", obj, {"old": self.snapshot(obj)})
        super().delete_model(request, obj)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        actions: dict[str, Any] = super().get_actions(request)
        actions.pop("delete_selected", None)  # It would bypass delete_model.
        return actions

    def record(self, request: HttpRequest, verb: str, obj: Any, data: dict[str, Any]) -> None:
        kind = obj._meta.verbose_name.lower().replace(" ", "_")
        subject = (kind, str(obj.pk))
        audit.record(
            f"{kind}.{verb}",
            actor=actor_of(request),
            now=timezone.now(),
            subject=subject,
            data=data,
        )


def action_page(
    request: HttpRequest,
    form: forms.Form,
    perform: Callable[[dict[str, Any]], str],
    *,
    title: str,
    back: str,
    intro: str = "",
    template: str = "action",
    **context: Any,
) -> HttpResponse:
    """A form that calls one function. `perform` returns what to tell the person."""
    if form.is_valid():
        try:
            messages.success(request, perform(form.cleaned_data))
        except RefusedError as error:
            form.add_error(None, error.message)
        else:
            return redirect(back)
    return site.render(request, template, form=form, title=title, intro=intro, back=back, **context)


def record_export(request: HttpRequest, name: str, customer_id: str = "") -> None:
    audit.record(
        "export.downloaded",
        actor=actor_of(request),
        now=timezone.now(),
        subject=("export", name),
        customer_id=customer_id,
    )


def as_download(name: str) -> dict[str, str]:
    return {"Content-Disposition": content_disposition_header(True, name) or "attachment"}


def csv_download(request: HttpRequest, name: str, sheet: Sheet) -> StreamingHttpResponse:
    record_export(request, name)
    return StreamingHttpResponse(
        csv_lines(sheet), content_type="text/csv; charset=utf-8", headers=as_download(name)
    )
