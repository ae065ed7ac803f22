"""Tells a use of a variable's address from a use of its value alone ([basic.def.odr])."""

from collections.abc import Mapping

from cccl_fix.extract.clang.cursors import Cursor, identity, initializer_of, kind_of

_UNEVALUATED = frozenset(
    {"CXX_UNARY_EXPR", "STATIC_ASSERT", "TYPEDEF_DECL", "TYPE_ALIAS_DECL", "DECL_REF_EXPR"}
    | {"REQUIRES_EXPR", "CONCEPT_SPECIALIZATION_EXPR"}
)
"""What is under the name of a function or a variable is a template argument."""
_SAME_OBJECT = frozenset({"PAREN_EXPR", "CONDITIONAL_OPERATOR", "MEMBER_REF_EXPR"})


def is_odr_use(name: Cursor, parents: Mapping[int, Cursor]) -> bool:
    """`parents` goes by the identity of each node."""
    return _is_evaluated(name, parents) and not _is_only_read(name, parents)


def _is_evaluated(node: Cursor, parents: Mapping[int, Cursor]) -> bool:
    while (parent := parents.get(identity(node))) is not None:
        if kind_of(parent) in _UNEVALUATED:
            return False
        if kind_of(parent) == "VAR_DECL":
            initializer = initializer_of(parent)
            if initializer is None or identity(initializer) != identity(node):
                return False  # It is a part of the type.
        node = parent
    return True


def _is_only_read(node: Cursor, parents: Mapping[int, Cursor]) -> bool:
    """The conversion to a value has no kind of its own. It shows in that it drops the `const`."""
    while (written := node.type.get_canonical()).is_const_qualified():
        parent = parents.get(identity(node))
        if parent is None:
            return False
        if kind_of(parent) == "UNEXPOSED_EXPR":
            converted = parent.type.get_canonical()
            is_array = written.get_array_element_type()._kind_id
            if not converted.is_const_qualified():
                return not is_array and converted._kind_id == written._kind_id
        elif kind_of(parent) not in _SAME_OBJECT:
            return False
        node = parent
    return False
