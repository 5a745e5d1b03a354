"""A ledger uploaded in the admin: a worker checks it, and imports it once a person confirms."""

import tempfile
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from billing.audit import Actor
from billing.errors import RefusedError
from billing.importers.ledger import import_ledger
from billing.importers.options import ReadingOptions, WritingOptions
from billing.models import User
from investigations.jobs import leases
from investigations.models import Upload, UploadPart

MAX_UPLOAD_BYTES = 2**30
PART_BYTES = 4 * 2**20
UNCONFIRMED_FOR = timedelta(days=1)


@transaction.atomic
def receive(
    *,
    files: Sequence["UploadedFile[bytes]"],
    reading: ReadingOptions,
    writing: WritingOptions,
    user: User,
    now: datetime,
) -> Upload:
    names = [Path(file.name or "ledger").name[-200:] for file in files]
    if sum(file.size or 0 for file in files) > MAX_UPLOAD_BYTES:
        raise RefusedError(
            "too_large", "Uploads are limited to 1 GiB. Zip it, or use import_ledger."
        )
    if len(set(names)) < len(names):
        raise RefusedError("same_name", "Two of the files have the same name.")
    if len(names) > 1 and any(name.lower().endswith(".zip") for name in names):
        raise RefusedError("zip_among_files", "Upload a zip by itself.")
    upload = Upload.objects.create(
        name=", ".join(names)[:255],
        uploaded_by=user,
        uploaded_at=now,
        reading=reading.model_dump(),
        writing=writing.model_dump(mode="json"),
        **leases.as_due(now),
    )
    for name, file in zip(names, files, strict=True):
        for content in file.chunks(PART_BYTES):
            UploadPart.objects.create(upload=upload, file_name=name, content=content)
    leases.wake(upload)
    return upload


def confirm(*, upload: Upload, user: User, now: datetime) -> None:
    if upload.uploaded_by != user:
        raise RefusedError("not_yours", "Only the person who uploaded it can import it.")
    checked = Upload.objects.filter(pk=upload.pk, status=Upload.Status.CHECKED)
    if checked.update(status=Upload.Status.IMPORTING, step="", **leases.as_due(now)):
        leases.wake(upload)


def run_upload(pk: int) -> None:
    if (lease := leases.claim(Upload, pk, timezone.now())) is None:
        return
    upload = lease.job
    outcome: dict[str, Any] = {"status": Upload.Status.FAILED}
    try:
        if upload.attempts > leases.MAX_ATTEMPTS:
            raise RefusedError("failed", "The import failed again and again; see the worker's log.")
        with lease.kept_alive(timedelta(hours=6)):
            outcome = _import(lease)
    except RefusedError as error:
        outcome["problems"] = error.message.splitlines()
    with transaction.atomic():
        lease.finish(step="", **outcome)
        if upload.status != Upload.Status.CHECKED:
            upload.parts.all().delete()


def _import(lease: leases.Lease[Upload]) -> dict[str, Any]:
    upload = lease.job
    is_preview = upload.status == Upload.Status.CHECKING
    with tempfile.TemporaryDirectory() as folder:
        for part in upload.parts.order_by("pk").iterator(chunk_size=1):
            with Path(folder, part.file_name).open("ab") as file:
                file.write(part.content)
        files = list(Path(folder).iterdir())
        report = import_ledger(
            path=files[0] if len(files) == 1 else Path(folder),
            actor=Actor.of(upload.uploaded_by),
            now=timezone.now(),
            reading=ReadingOptions.parse(upload.reading),
            writing=WritingOptions(**upload.writing | {"dry_run": is_preview}),
            on_step=lambda step: lease.renew(step=step[:300]),
        )
    status = Upload.Status.CHECKED if is_preview else Upload.Status.IMPORTED
    return {"status": status, "report": report.model_dump()}


@transaction.atomic
def drop_unconfirmed(now: datetime) -> None:
    """Their files hold personal data, and their previews are out of date."""
    old = Upload.objects.filter(status=Upload.Status.CHECKED, uploaded_at__lt=now - UNCONFIRMED_FOR)
    UploadPart.objects.filter(upload__in=old).delete()
    old.update(status=Upload.Status.FAILED, problems=["It was not confirmed within a day."])
