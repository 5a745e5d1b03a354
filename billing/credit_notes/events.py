"""What happens to a note that the packages above must hear of."""

from datetime import datetime

from billing.events import Event
from billing.models import CreditNote

settled = Event[CreditNote, datetime]()
