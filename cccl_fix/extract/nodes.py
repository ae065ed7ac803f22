"""Questions about the shape of tree-sitter's nodes."""

from tree_sitter import Node

NAME_NODES = ("identifier", "type_identifier", "field_identifier", "namespace_identifier")
JUMPS = ("break_statement", "continue_statement", "goto_statement")


def is_in_try(node: Node | None) -> bool:
    while node and node.type not in ("try_statement", "lambda_expression"):
        node = node.parent
    return node is not None and node.type == "try_statement"


def is_anonymous_union(node: Node | None) -> bool:
    if node is None or node.type != "union_specifier" or node.child_by_field_name("name"):
        return False
    return node.parent is not None and node.parent.type != "declaration"


def falls_through(case: Node) -> bool:
    last = case
    while last.type in ("case_statement", "compound_statement") and last.named_children:
        last = last.named_children[-1]
    return last.type not in (*JUMPS, "return_statement")


def declared_names(declarator: Node) -> list[Node]:
    node: Node | None = declarator
    while node is not None and node.type not in NAME_NODES:
        if node.type == "structured_binding_declarator":
            return node.named_children
        children = node.named_children
        node = node.child_by_field_name("declarator") or (children[-1] if children else None)
    return [node] if node else []
