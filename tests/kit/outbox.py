from django.utils import timezone

from investigations.integrations.outbox.delivering import run_delivery
from investigations.models import Delivery


def deliver():
    """One try at everything that is pending, as if its pause were over."""
    pending = Delivery.objects.filter(status="pending").order_by("pk")
    pending.update(lease_expires_at=timezone.now())
    for pk in pending.values_list("pk", flat=True):
        run_delivery(pk)
    return list(Delivery.objects.order_by("pk").values_list("status", flat=True))
