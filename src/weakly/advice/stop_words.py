"""English words that say nothing of a text's subject."""

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

# scikit-learn's list also holds these, which do.
_MEANINGFUL = """amount bill bottom call cry describe detail empty fill find fire front full
interest mill move name please serious show side sincere system thick thin top"""
_MISSING = """did does doing just got like really im i'm i'll i've i'd it's that's there's you're
don't dont didn't doesn't can't isn't won't"""

STOP_WORDS = sorted(ENGLISH_STOP_WORDS - set(_MEANINGFUL.split()) | set(_MISSING.split()))
QUESTION_WORDS = ["how", "what", "when", "where", "which", "who", "why"]  # tell at a text's start
