"""The numbers in the label models that were chosen, not derived.

`benchmarks/labels.py` varies those that affect its sets, with each set left out of the choice.
"""

# The weighted vote.
PRECISION = 0.9  # of a rule about which nothing is known, and of the class `otherwise`
PRECISION_WEIGHT = 0.3  # of that guess against the measured precision, however much is measured
PSEUDO_CONFLICTS = 10  # and more, when votes for different classes would seldom meet by chance
CONFLICT_LIMIT = 2.0  # at this many times the conflicts of chance, it is a plain majority vote

# The shrinkage of the independent model toward the weighted vote.
TESTABLE_VOTES = 30  # that a detector needs, to count toward a test of the independent model
LACK_OF_FIT_ALLOWED = 0.05  # up to here that model is used alone
VOTER_WEIGHT = 0.7  # its weight beyond that, if most votes come from voters

# The independent model. Its priors are pseudo-counts.
FEW_CLASSES = 0.7  # a rule that names less than this share of the classes is a detector
PSEUDO_VOTES = 2.0  # of ordinary precision, for each rule
STATED_VOTES = 30.0  # at a precision that the user states
PROPENSITY_VOTES = 20.0  # of a voter whose abstentions ignore the class
CONFUSION_VOTES = 0.8  # per class, whose errors ignore the true class
CONFUSION_SHARE = 0.1  # and more of those, as a share of the real votes

# Dependence between two rules, by their correlation.
EXAMINED = 0.6  # from here, they are grouped if the class explains too little of it,
UNEXPLAINED = 0.5  # namely if it exceeds what the class explains by this share of the way to 1
CERTAIN = 0.85  # from here, they are always grouped
CORRELATED = 0.75  # likewise, in the weighted vote
WITNESS_MARGIN = 0.1  # a third rule can speak for a pair if it is this much less like them
LEAST_AGREEMENTS = 10  # rows on which two rules agree, before they are examined
BATCH_AGREEMENTS = 100  # likewise for two occasional voters, who may only share a batch of rows,
BATCH_AGREEMENT = 0.9  # and the share of their common rows that those must be

# Standard deviations of Gaussian priors, on the scale of log odds.
WEIGHT_SD = 1.0  # of a change to one weight of the weighted vote, or to the size of all
INTERCEPT_SD = 0.5  # of a change to one class's score
SHARE_SD = 0.2  # of the log of a class's share, which known positives alone barely fix
BALANCE_SD = 5.0  # of the classes' scores on rows with probabilities: next to no prior
