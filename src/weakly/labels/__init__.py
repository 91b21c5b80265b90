"""Label models: from votes to the probability of each class."""

from weakly.labels.balance import class_shares
from weakly.labels.base import BlockLabelModel
from weakly.labels.data_programming import DataProgramming
from weakly.labels.dawid_skene import DawidSkene
from weakly.labels.label_model import LabelModel
from weakly.labels.majority import MajorityVote
