"""A process takes seconds to start, so only what needs one gets one."""

import json
import signal
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from billing.audit import COMMAND_LINE
from billing.errors import RefusedError
from billing.importers.ledger import import_ledger
from scenarios.evaluation import cases, evaluating
from scenarios.evaluation.playing import play
from scenarios.evaluation.summary import summarise
from scenarios.generator import sets
from tests.kit.installation import Installation, eventually, read_lines

pytestmark = pytest.mark.any_database


@pytest.fixture
def unmigrated(tmp_path):
    with Installation(tmp_path / "home", DATABASE_URL="") as made:
        yield made


@pytest.fixture
def played(db, tmp_path, settings):
    """The figures of a set, played in the test's own database."""

    def played(name, size=None, ledger=None, mode="off", customer_model=""):
        settings.LLM_MODE = mode
        scratch = tmp_path / "set"
        folder = evaluating.folder_for(str(name), scratch=scratch, size=size, seed=1, ledger=ledger)
        setup = evaluating.set_up(name=str(name), folder=folder, split="all", trials=1, mode=mode, customer_model=customer_model)  # fmt: skip
        import_ledger(path=folder / "ledger", actor=COMMAND_LINE, now=timezone.now())
        return summarise([play(case, 1, setup) for case in cases.read_cases(folder, "all", 1)])

    return played


def counts(summary, *names):
    return [(summary.rates[name].count, summary.rates[name].of) for name in names]


def test_an_interrupted_run_resumes_fails_on_a_wrong_credit_and_leaves_real_books_alone(
    unmigrated, tmp_path
):
    call_command("evaluate", "--size=5", "--write-set", folder := tmp_path / "ours")
    answers = read_lines(folder / "answers.jsonl")
    next(each for each in answers if each["credit_notes"])["credit_notes"] = []
    sets.write_json_lines(folder / "answers.jsonl", answers)

    output = tmp_path / "runs.jsonl"
    command = ("evaluate", folder, "--trials=4", "--workers=2", "--output", output, "--json")
    first = unmigrated.start(*command)
    kept = eventually(
        lambda: next((p for p in tmp_path.glob("*.partial") if p.stat().st_size), None)
    )
    first.send_signal(signal.SIGINT)
    assert first.wait(30) == 130
    before = read_lines(kept)
    with kept.open("a") as file:
        file.write('{"setup": {"na')

    summary = json.loads(unmigrated.run(*command, "--strict", status=1).stdout)
    figures = ("runs", "success_rate", "wrong_credit_rate", "pass_hat_k")
    assert [summary[name] for name in figures] == [20, 0.8, 0.5, 0.8]
    runs = read_lines(output)
    assert 0 < len(before) < len(runs)
    assert all(run in runs for run in before)
    assert all(r["outcome"]["reply"] and r["outcome"]["evidence"] and r["trace"] for r in runs)
    assert not list(unmigrated.home.glob("*.sqlite3"))

    right = next(run for run in runs if not run["failed"])
    right["outcome"]["credits"].append({"invoice_id": "X", "amount": "1.00"})
    sets.write_json_lines(worse := tmp_path / "worse.jsonl", runs)
    page = tmp_path / "page.html"
    with pytest.raises(CommandError, match="Wrong credits rose"):
        call_command("evaluate", "--compare", output, worse, "--html", page, stdout=StringIO())
    assert "McNemar" in page.read_text()


def test_the_parts_have_scores_of_their_own(unmigrated):
    done = unmigrated.run("evaluate", "hard", "--size=6", "--components", "--strict", "--json")
    assert {name: score["of"] for name, score in json.loads(done.stdout).items()} == {
        "solvable_through_the_tools": 6, "same_credit_in_any_order": 6, "locate": 6,
        "validator_passes_true_replies": 6, "validator_stops_false_replies": 36,
    }  # fmt: skip


def test_a_model_is_called_only_with_consent(model, settings, tmp_path):
    settings.BILLSLEUTH_HOME = tmp_path
    with pytest.raises(CommandError, match="--yes"):
        call_command("evaluate", "--size=5")
    assert not model.received


def test_the_customers_model_is_pinned_sees_no_answer_and_is_not_the_products_usage(played, model):
    model.chats = lambda _: {"content": "Our bill is too high. Where is my credit?"}
    summary = played("standard", 5, mode="always", customer_model="actor")
    to_actor = [each.body.decode() for each in model.received if each.json["model"] == "actor"]
    assert len(to_actor) == 10
    assert not [body for body in to_actor if "root_causes" in body or "credit_notes" in body]
    assert summary.usage["model_calls"]["mean"] * 5 == pytest.approx(len(model.received) - 10)
    assert 0 < summary.rates["model_right_by_itself"].count < 5
    assert (summary.wrong_credits, summary.crashes) == (0, 0)


def test_tickets_are_marked_on_their_reading_and_get_no_credit(played):
    summary = played("tickets", 6)
    assert counts(summary, "credits_on_right_bills", "invented_figures") == [(0, 6), (0, 6)]
    assert summary.rates["asks_missed"].of == summary.rates["wrong_language"].of == 6
    assert summary.crashes == 0


@pytest.mark.parametrize("has_ledger", [False, True])
def test_supports_corrections_are_a_set(played, tmp_path, has_ledger):
    sets.write_set(tmp_path, [sets.scenario("wrong_plan_price", 1)])
    asked = {"customer_id": "C-0001", "message": "Please check whether invoice INV-0001-02 is correct."}  # fmt: skip
    corrections = [
        asked | {"asks": ["check_bill"], "language": "en", "invoice_id": "INV-0001-02"},
        asked | {"asks": ["check_bill", "goodwill"], "language": "de", "invoice_id": "INV-0001-03"},
    ]
    sets.write_json_lines(file := tmp_path / "corrections.jsonl", corrections)
    summary = played(file, ledger=tmp_path / "ledger" if has_ledger else None)
    assert counts(summary, "success", "asks_missed", "wrong_language") == [(1, 2)] * 3
    assert counts(summary, "closed_unanswered", "needless_handovers") == [(1, 1), (0, 1)]
    assert counts(summary, "right_invoice") == [(1, 2) if has_ledger else (0, 0)]
    assert not summary.has_harm


@pytest.mark.parametrize(
    ("lines", "because"),
    [
        ([], "holds no corrections"),
        ([{"customer_id": "C", "message": "Hi", "asks": ["refund"]}], "line 1 is no correction: asks.0"),
        ([{"customer_id": "C", "message": "Hi", "external_id": 7}] * 2, "line 2: 7 is there twice"),
    ],
)  # fmt: skip
def test_a_bad_file_of_corrections_is_refused_by_line(played, tmp_path, lines, because):
    sets.write_json_lines(file := tmp_path / "corrections.jsonl", lines)
    with pytest.raises(RefusedError, match=because):
        played(file)
