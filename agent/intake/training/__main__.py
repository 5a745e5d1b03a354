from agent.intake.classifier import WEIGHTS
from agent.intake.training.corpus import read_corpus
from agent.intake.training.fitting import fit
from agent.intake.training.pieces import load_pieces

fit(read_corpus(), load_pieces()).save(WEIGHTS)
