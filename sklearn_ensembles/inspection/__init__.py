"""Tools that show what a fitted ensemble does."""

from ._confusion_display import MetaclassConfusionDisplay
from ._flow_display import CascadeFlowDisplay
from ._importance_display import ImportanceDisplay
from ._member_display import MemberReportDisplay
from ._member_report import member_report
from ._oob_importance import oob_permutation_importance
from ._report import Report
from ._risk_display import RiskCoverageDisplay
from ._score_display import StagedScoreDisplay
from ._shap import shap_interaction_values, shap_values
from ._stage_report import stage_report
from ._tree_views import tree_table, tree_text

__all__ = [
    "CascadeFlowDisplay",
    "ImportanceDisplay",
    "MemberReportDisplay",
    "MetaclassConfusionDisplay",
    "Report",
    "RiskCoverageDisplay",
    "StagedScoreDisplay",
    "member_report",
    "oob_permutation_importance",
    "shap_interaction_values",
    "shap_values",
    "stage_report",
    "tree_table",
    "tree_text",
]
