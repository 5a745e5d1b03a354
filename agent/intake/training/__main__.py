"""`python -m agent.intake.training build|measure`. See docs/reading.md."""

from argparse import ArgumentParser
from collections.abc import Sequence
from itertools import product

import numpy as np
from rich.console import Console
from rich.table import Table

from agent.intake.asks import Thresholds
from agent.intake.classifier import WEIGHTS, Scorer
from agent.intake.encoder import HEAD, with_second_opinion
from agent.intake.training.corpus import Example, digest, read_corpus
from agent.intake.training.fitting import fit, fit_head
from agent.intake.training.measuring import OUTCOMES, count_outcomes, held_out
from agent.intake.training.vectors import load_pieces, remembering_encoder


def build(examples: Sequence[Example]) -> None:
    with remembering_encoder() as encode:
        fit(examples, load_pieces((each.text for each in examples), encode)).save(WEIGHTS)
        np.savez(HEAD, weights=fit_head(examples, encode), trained_on=digest(examples))


def measure(examples: Sequence[Example], *, with_encoder: bool) -> None:
    table = Table("doubt", "sure", *OUTCOMES)
    with remembering_encoder() as encode:

        def train(seen: Sequence[Example]) -> Scorer:
            small = fit(seen, load_pieces((each.text for each in seen), encode))
            if with_encoder:
                return with_second_opinion(small, encode, fit_head(seen, encode))
            return small.chances

        trials = list(held_out(examples, train))
        for doubt, sure in product((0.2, 0.3, 0.4, 0.5), (0.6, 0.85)):
            counts = count_outcomes(trials, Thresholds(doubt=doubt, sure=sure))
            table.add_row(*map(str, (doubt, sure, *(counts[name] for name in OUTCOMES))))
    Console().print(table)


if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m agent.intake.training")
    parser.add_argument("action", choices=["build", "measure"])
    parser.add_argument("--encoder", action="store_true", help="measure with the encoder")
    arguments = parser.parse_args()
    if arguments.action == "build":
        build(read_corpus())
    else:
        measure(read_corpus(), with_encoder=arguments.encoder)
