"""Everything that the analysis can ask about a file."""

from cccl_fix.extract.prefilter import Sought
from cccl_fix.extract.queries.bodies import (
    body,
    first_use,
    has_in_body,
    names_in_value,
)
from cccl_fix.extract.queries.concepts import Concept, concepts_named
from cccl_fix.extract.queries.constants import (
    CONSTANT_KEYWORDS,
    const_aliases,
    constants,
    member_constant_names,
    member_tables,
    needs_cxx17,
)
from cccl_fix.extract.queries.declarations import (
    KERNEL_WORDS,
    host_code_with,
    is_included_in_other_scopes,
    kernels,
    members,
    mentioning,
    other_views,
    top_level,
    variables_with,
    written_by,
)
from cccl_fix.extract.queries.definitions import extern_constants, external_definitions
from cccl_fix.extract.queries.device_variables import (
    device_variable_words,
    extern_device_variables,
    writable_device_variables,
)
from cccl_fix.extract.queries.files import (
    arms_about_cuda_13,
    has_blocks,
    has_cuda_12_0_names,
    has_declarations,
    landmarks,
    needs_cxx,
    needs_nvcc,
    uses_in_code,
)
from cccl_fix.extract.queries.ingredients import KEYWORDS, arms_with, enumerators, ingredients
from cccl_fix.extract.queries.kernel_templates import kernel_prototypes
from cccl_fix.extract.queries.mentions import mentions
from cccl_fix.extract.queries.names import (
    declaring_macros,
    defined_outside,
    is_match,
    named,
    names_in_using,
    namespace_aliases,
    type_declaring_macros,
)
from cccl_fix.extract.queries.objects import (
    device_code_with_object,
    has_object_use,
    macros_with_object,
    members_as_objects,
    names_in_defaults,
)
from cccl_fix.extract.queries.passes import declared_between, guarded_uses, host_only_use
from cccl_fix.extract.queries.pragmas import pragmas, pragmas_in_generator
from cccl_fix.extract.queries.references import (
    code_digest,
    importing,
    is_used_in_function,
    names_in_strings,
    quoting_macros,
    taking_address,
    types_of_calls,
    types_with_address,
)
from cccl_fix.extract.queries.reliance import (
    declaring_in_body,
    declaring_without_value,
    files_in_strings,
    local_tags,
)

__all__ = [
    "CONSTANT_KEYWORDS",
    "KERNEL_WORDS",
    "KEYWORDS",
    "Concept",
    "Sought",
    "arms_about_cuda_13",
    "arms_with",
    "body",
    "code_digest",
    "concepts_named",
    "const_aliases",
    "constants",
    "declared_between",
    "declaring_in_body",
    "declaring_macros",
    "declaring_without_value",
    "defined_outside",
    "device_code_with_object",
    "device_variable_words",
    "enumerators",
    "extern_constants",
    "extern_device_variables",
    "external_definitions",
    "files_in_strings",
    "first_use",
    "guarded_uses",
    "has_blocks",
    "has_cuda_12_0_names",
    "has_declarations",
    "has_in_body",
    "has_object_use",
    "host_code_with",
    "host_only_use",
    "importing",
    "ingredients",
    "is_included_in_other_scopes",
    "is_match",
    "is_used_in_function",
    "kernel_prototypes",
    "kernels",
    "landmarks",
    "local_tags",
    "macros_with_object",
    "member_constant_names",
    "member_tables",
    "members",
    "members_as_objects",
    "mentioning",
    "mentions",
    "named",
    "names_in_defaults",
    "names_in_strings",
    "names_in_using",
    "names_in_value",
    "namespace_aliases",
    "needs_cxx",
    "needs_cxx17",
    "needs_nvcc",
    "other_views",
    "pragmas",
    "pragmas_in_generator",
    "quoting_macros",
    "taking_address",
    "top_level",
    "type_declaring_macros",
    "types_of_calls",
    "types_with_address",
    "uses_in_code",
    "variables_with",
    "writable_device_variables",
    "written_by",
]
