"""The tuned constants of the classifier. `benchmarks/ablation.py` checks them on sets left out.

The label model's are in labels/constants.py.
"""

FOLDS = 5  # where the class of any row is known; else there is only a scale to fit, and fewer do
FEWER_FOLDS = 3

# Propagation: from votes and descriptions to every row.
ROUNDS = 4
VARIANCE_FLOOR = 0.1  # added to each word's variance, as a share of a typical one
COVARIANCE_FLOOR = 2.0  # likewise for dense columns
PSEUDO_COUNT = 5.0  # rows added to each class's votes, for its share and its centroid's weight
LIST_ERROR = 0.1  # where rules list only some classes: the error rate, with a vote or without
DESCRIPTION_TEMPERATURE = 0.06  # the rise in cosine that adds 1 to a logit
KEYWORD_WEIGHT = 0.5  # of the meaning of a class's keywords, beside its description's
UNRELATED_QUANTILE = 0.1  # of a description's cosines: what it gets from unrelated rows

# Embeddings. A text's familiarity is the share of it that the model knows as words.
UNRELATED_COSINE = (
    0.05  # the most that the constants for cosines allow for, between unrelated texts
)
GIBBERISH_FAMILIARITY = 0.15  # below it, a text counts as blank
FOREIGN_FAMILIARITY = 0.85  # below it, a text seems to be in another language
ENGLISH_WORD_SHARE = 0.07  # unless so many of its words are the commonest English ones
FOREIGN_SHARE = 0.25  # of the texts, past which that gives a warning
UNREAD_PRIOR_ROWS = 10  # the weight of the belief that blank texts have the table's class shares

# A fast model.
EMBEDDED_ROWS = 10_000
STUDENT_ROWS = 100_000  # about so many of a larger table teach the student
STUDENT_TEMPERATURE = 2.0  # of its soft labels, whose small probabilities then teach more
STATIC_WIDTH = 128  # the dimensions kept of the pieces' vectors
RAREST_PIECE = 5  # rows: a piece in fewer gets no higher an IDF
IMITATION_PENALTY = 0.3  # of the regression from a row's pieces to its embedding

# Class shares.
MISSED = 2.0  # where rules list only some classes: the most rows they miss for each they find
SHARE_POWER = 1.5  # with descriptions, of the shares: soft assignment alone would even them out
MARGIN = 2.5  # in logits: how sure of a typical row the sources are taken to be, at most
SHARE_SCALE_SD = 0.7  # of the factor by which labels may sharpen those logits
SHARE_SDS = (0.4, 1.0, 2.5)  # of how far they may shift each class's; the labels choose
REST_SD = 3.0  # likewise for a class that takes the rest, which may be nobody or nearly everybody
SOUND_SDS = (0.2, 0.1)  # of that factor and those shifts, if the sources are about right
REACH = 0.75  # answers speak for the whole table if their margin is this part of its own, or more
FLUKES = 4  # labels count as this many fewer than they are
UNCHECKED_SCALE = 0.6  # of the end model's logits, while no known row has checked its sources
CHECKS = 10  # the labels that take it halfway to 1, on the log scale

# Several labels a row.
RIVAL_SHARPNESS = 1.5  # of the descriptions' logits, where classes compete for a row
RIVAL_REACH = 3.0  # in those logits: how far below the rows with its votes a class still reaches
RIVAL_VOTE_GAIN = 2.0  # of the votes' log odds there, which the label model keeps low
VOTE_GAIN = 3.0  # likewise beside the centroid score, so that a vote for a rare class holds
CENTROID_SLOPE = 2.0  # the log odds that a standard deviation of the centroid score adds
MISSED_IF_TAGGED = 0.4  # among rows with a vote for some class: those missed for each one found
MISSED_IF_BARE = 1.2  # likewise among the other rows
MOST_MISSED = 0.25  # of the rows with no vote, so that a common class needs a sign of itself
UNTOLD_SHARE = 0.05  # of a class that has no vote and no description
LEAST_CORRECTING = 2  # labels of yes, and of no: what a lone one teaches can't be held out
TRIGGER_VALUE = 0.5  # a term that a rule votes on is scaled up to this, so the penalty spares it
LEAST_CUT = 0.2  # so that a class that is absent goes to few rows, if any

# Known positives and negatives.
LIST_CS = (0.01, 1.0)  # of the linear members
FOREST_KNOWN_WEIGHT = 0.1  # of the known rows in all, beside the unlabeled ones
LONG_LIST = 300  # known rows past which extra trees on words, which are slow, are left out
UNLABELED_PER_KNOWN = 4  # more add little: the known rows are the scarce side
EARLIER_ROWS = 25  # the known rows that votes and descriptions are worth, in a tie with a list
SLOPE_SD = 0.5  # of the log of the factor by which a list sharpens their logits
AUC_NOISE = 0.2  # about the standard error of an AUC, times the root of the number of positives
NEAR_TIE = 0.1  # between cuts' bounds on a share, as a part of the best one's margin

# A biased list: priors for the log of the known positives for each hidden one.
LISTING_SD, LISTING_WALK_SD = 2.0, 1.0  # if one thing matters; if everything does
STEP_SIZE = 0.4  # of the step from one range to the next, against a category's effect
SEGMENT_SD = 2.0  # of what a segment adds to the logit of the class, beside the score
RANDOM_LIST_ODDS = 0.3  # the weight of the prior that nothing matters
PURE_LABELS = 12.0  # the worth of each segment's top rows as positives, if classes are apart
PURE_POWER = 4  # of their separation, which scales that
THIN_RATE = 0.25  # of the usual rate: below it, unlabeled rows teach less

# The correction by labels: standard deviations of its priors, in logits.
SCALE_SD, BIAS_SD = 0.25, 1.0
SPREADS = (1, 2, 4, 8, 16)  # of what the features add on a typical row; the labels choose
ANCHOR_WEIGHT = 0.3  # of the logits so far, beside answers, for each answer

# The end model.
END_CS = (10.0, 1.0, 0.1, 0.01)  # tried in turn, for as long as the held-out loss falls
TREE_GAIN = 2.0  # trees replace the linear model if their divergence is this many times less
SHORT_LIST = 80  # known rows up to which their blend, though slow to predict, is the end model
DECISION_POWER = 0.25  # classes are weighted by their share to minus this power
