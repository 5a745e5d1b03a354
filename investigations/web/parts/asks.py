from agent.intake import AskKind

ASK_LABELS: dict[str, str] = {
    AskKind.CHECK_BILL: "Is the bill right?",
    AskKind.EXPLAIN_BILL: "Explain the bill",
    AskKind.NEXT_BILL: "The next bill",
    AskKind.PAYMENT_STATUS: "What is paid, owed or credited",
    AskKind.UNRECORDED_AGREEMENT: "Something was agreed",
    AskKind.GOODWILL: "Money back as goodwill",
    AskKind.SERVICE_CREDIT: "Credit for an outage",
    AskKind.PAYMENT_NOT_ON_RECORD: "Says that they have paid",
    AskKind.UNWANTED_SUBSCRIPTION: "Did not sign up for this",
    AskKind.INVOICE_CHANGE: "Change or copy an invoice",
    AskKind.ACCOUNT_CHANGE: "Cancel or change the account",
    AskKind.NOT_BILLING: "Not about billing",
    AskKind.UNCLEAR: "Not understood",
}
