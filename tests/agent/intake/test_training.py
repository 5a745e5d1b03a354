import sys

import numpy as np
import pytest

from agent.intake import encoder
from agent.intake.asks import Thresholds
from agent.intake.classifier import Classifier, shipped
from agent.intake.training.corpus import Example, digest, read_corpus
from agent.intake.training.fitting import fit, fit_head
from agent.intake.training.measuring import count_outcomes, held_out
from agent.intake.training.vectors import Pieces

PIECES = Pieces(["▁cancel", "▁terminate", "▁bill"], np.array([[1, 0], [1, 0], [0, 1]], np.float32))
LESSONS = [("account_change", "cancel"), ("check_bill", "bill"), ("courtesy", "thanks")]
EXAMPLES = [Example("en", label, text) for label, text in LESSONS * 40]


def likeliest(chances):
    return max(chances, key=chances.get)


def test_the_weights_were_built_from_this_corpus():
    with np.load(encoder.HEAD) as head:
        built_from = {shipped().trained_on, str(head["trained_on"])}
    assert built_from == {digest(read_corpus())}, "Run: python -m agent.intake.training build"


def test_the_weights_fit_the_features_of_today():
    sample = read_corpus()[::40]
    right = sum(likeliest(shipped().chances(each.text)) == each.label for each in sample)
    assert right > 0.9 * len(sample)


def test_a_mistyped_label_is_named(tmp_path):
    (tmp_path / "en.txt").write_text("[chek_bill]\nIs it right?\n")
    with pytest.raises(ValueError, match=r"en\.txt, line 2: 'chek_bill'"):
        read_corpus(tmp_path)


def test_a_rebuild_gives_the_same_weights(tmp_path):
    fit(EXAMPLES, PIECES).save(tmp_path / "weights.npz")
    stored = Classifier.load(tmp_path / "weights.npz")
    assert stored.chances("cancel the bill") == fit(EXAMPLES, PIECES).chances("cancel the bill")


def test_a_word_that_the_corpus_lacks_takes_after_its_synonym():
    assert likeliest(fit(EXAMPLES, PIECES).chances("terminate")) == "account_change"


def test_no_ticket_is_measured_by_a_model_that_saw_it():
    tickets = [Example("en", "account_change", "bill", f"t{n}") for n in range(8)]
    trials = list(held_out([*EXAMPLES, *tickets], lambda seen: lambda _: set(seen)))
    assert sorted(trial.sentences[0] for trial in trials) == tickets
    assert not any(trial.sentences[0] in trial.score("") for trial in trials)


def test_an_ask_that_is_read_as_a_question_counts_as_missed():
    tickets = [Example("en", "account_change", text, text) for text in ("bill", "cancel")]
    trials = list(held_out(tickets, lambda seen: fit(EXAMPLES, PIECES).chances))
    assert count_outcomes(trials, Thresholds()) == {"missed": 1, "handed over": 1}


def test_the_encoder_decides_what_the_small_reader_cannot():
    def encode(sentences):
        meanings = {"cancel": 0, "bill": 1, "thanks": 2, "xyz": 1, "qrs": 0}
        return 3 * np.eye(3, dtype=np.float32)[[meanings[each] for each in sentences]]

    score = encoder.with_second_opinion(fit(EXAMPLES, PIECES), encode, fit_head(EXAMPLES, encode))
    assert [likeliest(score(each)) for each in ("xyz", "qrs")] == ["check_bill", "account_change"]


def test_an_encoder_that_is_not_installed_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(RuntimeError, match=r"billsleuth\[encoder\]"):
        encoder.load_encoder()
