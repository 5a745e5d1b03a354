"""Keeps released names working over today's code. Nothing in the product uses them."""

from billing.compat.finder import Amend, lends, serve

# A released module, and the module or adapter that answers for it.
MOVED = {
    "agent.claims": "agent.intake.claims",
    "agent.follow_ups.answers": "agent.compat.paragraphs",
    "agent.follow_ups.questions": "agent.compat.follow_ups",
    "agent.locate": "agent.intake.locate",
    "agent.write_up.breakdown": "agent.compat.paragraphs",
    "agent.write_up.voice": "agent.compat.voice",
}
# Today's modules that have lost a released name.
AMENDED: dict[str, Amend] = {
    "agent.follow_ups.answering": lends(
        Answer="agent.compat.follow_ups:Answer",
        MAX_PLANS="agent.asks.lookup:MAX_PLANS",
        Standing="agent.follow_ups.answering:DisputeSoFar",
        answer_follow_up="agent.compat.follow_ups:answer_follow_up",
    ),
    "agent.intake.lexicon": lends(
        **{
            name: f"agent.compat.word_lists:{name}"
            for name in (
                "ABOUT_A_BILL",
                "CLAIMS",
                "LANGUAGE_WORDS",
                "NOT_ABOUT_A_BILL",
                "NOT_CLAIMED",
                "SCRIPTS",
                "SURELY_DUPLICATE",
                "TOPICS_OF_A_BILL",
            )
        }
    ),
    "agent.llm.forms": lends(ReadComplaint="agent.compat.forms:ReadComplaint"),
    "agent.verdict": lends(is_made_good="agent.compat.verdict:is_made_good"),
    "agent.write_up.reply": lends(
        decision="agent.compat.paragraphs:decision",
        letter="agent.compat.paragraphs:letter",
        under_review="agent.compat.paragraphs:under_review",
    ),
}


def install() -> None:
    serve(MOVED, AMENDED)
