from random import Random

import pytest

from agent.intake.asks import Thresholds
from agent.intake.classifier import shipped
from agent.intake.pieces import END, START, UNKNOWN, Pieces
from agent.intake.training.corpus import Example, digest, read_corpus
from agent.intake.training.lessons import lessons_from
from agent.intake.training.measuring import count_outcomes, split


def likeliest(chances):
    return max(chances, key=chances.get)


def test_the_weights_were_built_from_this_corpus():
    assert shipped().trained_on == digest(read_corpus()), (
        "Run: python -m agent.intake.training build"
    )


def test_the_shipped_reader_knows_sentences_that_it_was_not_trained_on():
    sample = [each for ticket in split(read_corpus())[1][::12] for each in ticket]
    read = shipped().chances([each.text for each in sample])
    right = sum(
        likeliest(chances) == each.label for chances, each in zip(read, sample, strict=True)
    )
    assert right > 0.75 * len(sample) > 50


def test_a_sentence_is_read_the_same_beside_others():
    (alone,) = shipped().chances(["Is it paid?"])
    _, beside = shipped().chances(["Please close the account today.", "Is it paid?"])
    assert beside == pytest.approx(alone, abs=1e-4)


def test_a_sentence_that_is_too_long_to_read_whole_is_unclear():
    assert likeliest(shipped().chances(["is the bill right " * 100])[0]) == "unclear"


def test_a_word_is_cut_in_the_likeliest_way():
    pieces = Pieces(
        ["<s>", "</s>", "<unk>", "▁re", "fund", "▁ref", "und", "▁20"], [0, 0, 0, -1, -2, -5, -1, -1]
    )
    assert pieces.cut("Refund☃ 1,438.44") == [START, 3, 4, UNKNOWN, 7, END]


def test_a_mistyped_label_is_named(tmp_path):
    (tmp_path / "en.txt").write_text("[chek_bill]\nIs it right?\n")
    with pytest.raises(ValueError, match=r"en\.txt, line 2: 'chek_bill'"):
        read_corpus(tmp_path)


def test_no_held_out_sentence_is_trained_on():
    trained, tickets = split(read_corpus())
    assert len(tickets) > 100
    assert {each.text for each in trained}.isdisjoint(
        each.text for ticket in tickets for each in ticket
    )


def test_a_request_keeps_its_label_when_it_is_joined_to_a_question():
    examples = [
        Example("en", "account_change", "Cancel."),
        Example("en", "check_bill", "Right?"),
    ] * 200
    lessons = set(lessons_from(examples, Random(0)))
    assert {label for text, label in lessons if "Cancel" in text and "Right" in text} == {
        "account_change"
    }


def test_a_request_that_is_read_as_a_question_counts_as_missed():
    def score(texts):
        return [
            {"check_bill": float(text == "bill"), "account_change": float(text != "bill")}
            for text in texts
        ]

    tickets = [[Example("en", "account_change", text)] for text in ("bill", "cancel")]
    assert count_outcomes(tickets, score, Thresholds()) == {"missed": 1, "handed over": 1}
