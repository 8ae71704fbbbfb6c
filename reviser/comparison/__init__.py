"""Before against after, with seen and unseen variants apart."""

from reviser.comparison.compare import Comparison, PlanComparison, compare, noise
from reviser.comparison.tally import Splits, Tally

__all__ = ["Comparison", "PlanComparison", "Splits", "Tally", "compare", "noise"]
