"""Keeps released names working over today's code. Nothing in the product uses them."""

from billing.compat.finder import Amend, lends, serve

# A released module, and the module or adapter that answers for it.
MOVED = {"agent.claims": "agent.intake.claims", "agent.locate": "agent.intake.locate"}
# Today's modules that have lost a released name.
AMENDED: dict[str, Amend] = {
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
}


def install() -> None:
    serve(MOVED, AMENDED)
