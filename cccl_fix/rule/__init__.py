"""What every rule is written with: the model, the facts that it gives, and the means to edit."""

from cccl_fix.analysis.kernels.device_launches import DeviceLaunch, launches_that_copy
from cccl_fix.analysis.kernels.discarded import discarded_launches
from cccl_fix.analysis.kernels.fix_groups import FixGroups
from cccl_fix.analysis.kernels.host_only_instances import (
    host_only_instances,
    launches_in_host_only_functions,
)
from cccl_fix.analysis.kernels.instantiation import (
    declared_specializations,
    extern_kernels,
    missing_bodies,
    shares_stubs,
)
from cccl_fix.analysis.kernels.interposition import Exposure, exposures
from cccl_fix.analysis.kernels.names import why_ambiguous
from cccl_fix.analysis.kernels.passes import (
    HostOnlyName,
    host_only_kernel_names,
    host_only_launcher_calls,
)
from cccl_fix.analysis.kernels.runtime import RUNTIME, EntryPoint
from cccl_fix.analysis.kernels.shared_flags import shared_flags
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.odr import header_definitions
from cccl_fix.analysis.odr.constants import (
    constant_macro,
    in_device_memory,
    is_cxx17,
    is_only_declared,
    is_private,
    is_scalar,
    member_tables,
    namespace_constants,
)
from cccl_fix.analysis.odr.device_symbols import SymbolCopies, symbol_copies
from cccl_fix.analysis.odr.extern_variables import unwritten_copies
from cccl_fix.analysis.odr.local_tables import local_tables
from cccl_fix.analysis.odr.pointees import uses_through_pointers
from cccl_fix.analysis.odr.run_time_values import run_time_source
from cccl_fix.analysis.odr.uses import device_uses, may_be_used_as_object, members_used_as_objects
from cccl_fix.analysis.project.builds import NO_RDC, SHARE_STUBS, Builds
from cccl_fix.analysis.project.host_compilers import (
    calls_that_supply,
    is_function_in_field,
    sees_only_c_api,
)
from cccl_fix.analysis.project.language import Language, language_of
from cccl_fix.analysis.project.libraries import Libraries, Library
from cccl_fix.analysis.project.nvjitlink import (
    HEADER,
    DirectInclude,
    direct_uses,
    macros_for_header,
)
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.safety.casting import (
    hazards_of_c_cast,
    hazards_of_function_cast,
    hazards_of_more_arguments,
    is_always_a_function,
    own_overloads,
    takes_any_kernel,
)
from cccl_fix.analysis.safety.including import hazards_of_include
from cccl_fix.analysis.safety.inline_definition import hazards_of_inline
from cccl_fix.analysis.safety.merging import (
    has_to_stay_static,
    hazards_of_merging,
    hazards_of_merging_all,
)
from cccl_fix.analysis.safety.moving import hazards_of_moving
from cccl_fix.analysis.safety.naming_kernels import compiler_guard, hazards_of_naming
from cccl_fix.analysis.safety.never_safe import hazards_of_launcher, hazards_of_own_symbols
from cccl_fix.analysis.safety.nvjitlink_helper import hazards_of_cuda_h, hazards_of_wrappers
from cccl_fix.analysis.sema.containers import is_function_from_container
from cccl_fix.analysis.sema.entities import Entity, leading
from cccl_fix.analysis.sema.imports import bodiless_declarations
from cccl_fix.analysis.sema.linkage import can_be_static, has_vague_linkage
from cccl_fix.analysis.sema.value_types import type_of_value
from cccl_fix.facts.code import Call, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import host_device_targets
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess import targets
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import Macro, spell
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.constants import (
    inline_macro_under_rdc,
    put_in_place_of,
    refuse_other_uses,
    use_own_constant_macro,
)
from cccl_fix.rewrite.edits import NoFixError, Span, removal, span_of
from cccl_fix.rewrite.hiding import hide, make_internal, make_static
from cccl_fix.rewrite.inline import inline_function, inline_variable
from cccl_fix.rewrite.kernel_bodies import drop_extern_template, supply_body
from cccl_fix.rewrite.launches import through_launcher
from cccl_fix.rewrite.new_headers import NewHeaders
from cccl_fix.rewrite.nvjitlink import helper_header, known_wrappers
from cccl_fix.rewrite.one_address import keep_one_address
from cccl_fix.rewrite.placement import lone_specifier
from cccl_fix.rewrite.purposes import Purpose
from cccl_fix.rewrite.style import style_of
from cccl_fix.rule.definition import Fault, Rule, exposure_fault, name_span
from cccl_fix.rule.examples import Invalid, Valid

__all__ = [
    "HEADER",
    "NO_RDC",
    "RUNTIME",
    "SHARE_STUBS",
    "Builds",
    "Call",
    "Declaration",
    "DeviceLaunch",
    "DirectInclude",
    "Entity",
    "EntryPoint",
    "Exposure",
    "Fault",
    "FixBuilder",
    "FixGroups",
    "HostOnlyName",
    "Invalid",
    "Language",
    "Libraries",
    "Library",
    "Macro",
    "Model",
    "Name",
    "NewHeaders",
    "NoFixError",
    "Purpose",
    "Rule",
    "Sharing",
    "SourceFile",
    "Span",
    "Specifier",
    "SymbolCopies",
    "Valid",
    "bodiless_declarations",
    "calls_that_supply",
    "can_be_static",
    "compiler_guard",
    "constant_macro",
    "declared_specializations",
    "device_uses",
    "direct_uses",
    "discarded_launches",
    "drop_extern_template",
    "exposure_fault",
    "exposures",
    "extern_kernels",
    "has_to_stay_static",
    "has_vague_linkage",
    "hazards_of_c_cast",
    "hazards_of_cuda_h",
    "hazards_of_function_cast",
    "hazards_of_include",
    "hazards_of_inline",
    "hazards_of_launcher",
    "hazards_of_merging",
    "hazards_of_merging_all",
    "hazards_of_more_arguments",
    "hazards_of_moving",
    "hazards_of_naming",
    "hazards_of_own_symbols",
    "hazards_of_wrappers",
    "header_definitions",
    "helper_header",
    "hide",
    "host_device_targets",
    "host_only_instances",
    "host_only_kernel_names",
    "host_only_launcher_calls",
    "in_device_memory",
    "inline_function",
    "inline_macro_under_rdc",
    "inline_variable",
    "is_always_a_function",
    "is_cxx17",
    "is_function_from_container",
    "is_function_in_field",
    "is_only_declared",
    "is_private",
    "is_scalar",
    "keep_one_address",
    "known_wrappers",
    "language_of",
    "launches_in_host_only_functions",
    "launches_that_copy",
    "leading",
    "local_tables",
    "lone_specifier",
    "macros_for_header",
    "make_internal",
    "make_static",
    "may_be_used_as_object",
    "member_tables",
    "members_used_as_objects",
    "missing_bodies",
    "name_span",
    "namespace_constants",
    "own_overloads",
    "put_in_place_of",
    "refuse_other_uses",
    "removal",
    "run_time_source",
    "sees_only_c_api",
    "shared_flags",
    "shares_stubs",
    "span_of",
    "spell",
    "step",
    "style_of",
    "supply_body",
    "symbol_copies",
    "takes_any_kernel",
    "targets",
    "through_launcher",
    "type_of_value",
    "unwritten_copies",
    "use_own_constant_macro",
    "uses_through_pointers",
    "why_ambiguous",
]
