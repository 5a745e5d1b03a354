"""Which model a job gets. Only the model's own queue ever waits for one."""

from agent.llm.chat import Model, ModelElsewhere
from agent.llm.spend import Payer, model_mode
from investigations.models import Dispute


def model_for(dispute: Dispute, investigation_pk: int | None, *, may_wait: bool) -> Model | None:
    if model_mode() == "off":
        return None
    if not may_wait:
        return ModelElsewhere()
    from agent.llm.client import ModelClient  # It takes seconds to import.

    return ModelClient(Payer(dispute.public_id, dispute.customer.external_id, investigation_pk))
