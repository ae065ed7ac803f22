"""A question about one file. Its answer depends on that file and on the macros that it uses."""

from collections.abc import Callable, Iterable
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, TypeVar

from cccl_fix.extract.parser import Parser
from cccl_fix.facts.declarations import Declaration, DeclarationId, Problem
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.workspace.limits import LimitError

P = ParamSpec("P")
T = TypeVar("T")

_FUNCTIONS: dict[str, Callable[..., Iterable[Any]]] = {}
_WITHIN_SUBJECT: set[str] = set()


class Query(NamedTuple, Generic[T]):
    """Its answer is a run of T: declarations, marks, plain values, or tuples of those."""

    name: str
    subject: DeclarationId | None
    arguments: tuple[object, ...]

    @property
    def is_within_subject(self) -> bool:
        """Whether the text of its subject is all that it reads."""
        return self.name in _WITHIN_SUBJECT


Answer = tuple[tuple[Any, ...], tuple[Problem, ...]]
EMPTY: Answer = ((), ())


def query(
    function: Callable[Concatenate[Parser, SourceFile, P], Iterable[T]],
) -> Callable[P, Query[T]]:
    name = _register(function)
    return lambda *arguments, **_: Query(name, None, arguments)


def query_about(
    function: Callable[Concatenate[Parser, Declaration, P], Iterable[T]],
) -> Callable[Concatenate[Declaration, P], Query[T]]:
    name = _register(function)
    return lambda subject, /, *arguments, **_: Query(name, subject.id, arguments)


def query_within(
    function: Callable[Concatenate[Parser, Declaration, P], Iterable[T]],
) -> Callable[Concatenate[Declaration, P], Query[T]]:
    """For a query that reads no more than its subject's own extent."""
    _WITHIN_SUBJECT.add(function.__name__)
    return query_about(function)


def answer(parser: Parser, file: SourceFile, asked: Query[Any]) -> Answer:
    parser.release_memory()
    items: tuple[Any, ...] = ()
    parser.problems = []
    try:
        subject = file if asked.subject is None else parser.declaration(file, asked.subject)
        items = tuple(_FUNCTIONS[asked.name](parser, subject, *asked.arguments))
    except LimitError as error:
        parser.problems.append(Problem(0, str(error)))
    return (items, tuple(dict.fromkeys(parser.problems))) if items or parser.problems else EMPTY


def _register(function: Callable[..., Iterable[Any]]) -> str:
    assert function.__name__ not in _FUNCTIONS, "saved answers are found by this name"
    _FUNCTIONS[function.__name__] = function
    return function.__name__
