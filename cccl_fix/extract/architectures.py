"""Which #if arms a device pass takes for at least one architecture.

`Presence` cannot tell: its usual build has one architecture, and its `maybe` also leaves open each
macro that a build may set.
"""

from collections.abc import Iterable

from cccl_fix.extract.parser import Parser
from cccl_fix.preprocess import arithmetic
from cccl_fix.preprocess.directives import Arm
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import PREDEFINED, UNKNOWN, USUALLY_DEFINED, ZERO, Number
from cccl_fix.preprocess.tokens import Token, tokenize_condition

_NUMBER = "__CUDA_ARCH__"
_FEATURE = "__CUDA_ARCH_"
"""As in `__CUDA_ARCH_FEAT_SM90_ALL`."""
_EITHER = Number(0, 1, 0)


class Architectures:
    """The usual build of one device pass, with its architecture left open."""

    def __init__(self, parser: Parser, device: int) -> None:
        self._preprocessor = parser.preprocessor
        self._macros = parser.macros
        self._device = device
        self._truths: dict[Arm, Number] = {}

    def some_take(self, file: SourceFile, arm: Arm | None) -> bool:
        is_usual = self._preprocessor.presence(file, arm).usually & self._device
        return bool(is_usual or self._truth(file, arm).high)

    def _truth(self, file: SourceFile, arm: Arm | None) -> Number:
        presence = self._preprocessor.presence(file, arm)
        usual = _exactly(bool(presence.usually & self._device))
        if arm is None or not presence.maybe & ~presence.surely & self._device:
            return usual
        if arm not in self._truths:
            self._truths[arm] = usual  # A macro may be defined under a test for itself.
            *earlier, own = (self._test(file, a) for a in arm.group[: arm.group.index(arm) + 1])
            passed = (Number(1 - test.high, 1 - test.low, 1 - test.usual) for test in earlier)
            self._truths[arm] = _all([self._truth(file, arm.parent), *passed, own])
        return self._truths[arm]

    def _test(self, file: SourceFile, arm: Arm) -> Number:
        if arm.is_formality or not arm.condition:
            return _exactly(1)
        at = arm.directive_start

        def defined(token: Token) -> Number:
            if self._varies(token):
                return _EITHER
            usually = self._preprocessor.truth(f"defined({token.text})", file, at).usually
            return _exactly(bool(usually & self._device))

        def value_of(token: Token) -> Number:
            if self._varies(token):
                return UNKNOWN
            value = PREDEFINED[token.text][1] if token.text in PREDEFINED else ZERO
            usual = USUALLY_DEFINED.get(token.text, value.usual) if defined(token).high else 0
            return value if token.text == _NUMBER else _exactly(usual)

        def stays(token: Token) -> bool:
            return self._varies(token) or not defined(token).high

        tokens = tokenize_condition(arm.condition, at)
        expanded = self._preprocessor.expand(tokens, file, self._device, keep=stays)
        return arithmetic.evaluate(expanded, value_of, defined)

    def _varies(self, token: Token) -> bool:
        """Whether the architecture chooses its definition."""
        if token.text.startswith(_FEATURE):
            return token.text not in PREDEFINED
        truths = (self._truth(m.file, m.directive.arm) for m in self._macros.named(token.text))
        return any(truth.low != truth.high for truth in truths)


def _exactly(value: int) -> Number:
    return Number(value, value, value)


def _all(truths: Iterable[Number]) -> Number:
    return Number(*map(min, zip(*truths, strict=True)))
