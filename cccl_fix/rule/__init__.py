"""What every rule is written with: the model, the facts that it gives, and the means to edit."""

from cccl_fix.analysis.kernels.interposition import Exposure, exposures
from cccl_fix.analysis.model import Model, step
from cccl_fix.facts.code import Call
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess import targets
from cccl_fix.preprocess.tokens import Macro
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.edits import NoFixError, Span, removal, span_of
from cccl_fix.rule.definition import Fault, Rule, exposure_fault, name_span

__all__ = [
    "Call",
    "Declaration",
    "Exposure",
    "Fault",
    "FixBuilder",
    "Macro",
    "Model",
    "NoFixError",
    "Rule",
    "Span",
    "Specifier",
    "exposure_fault",
    "exposures",
    "name_span",
    "removal",
    "span_of",
    "step",
    "targets",
]
