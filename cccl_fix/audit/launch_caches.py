"""Finds in machine code the exported objects that decide whether a kernel is configured.

Such an object is written, and a branch that depends on it has a set-up on one side only. The side
without it goes on to the same launch, which tells a cache from a check for errors or a choice
between kernels.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from iced_x86 import FlowControl, Instruction, Register

from cccl_fix.analysis.kernels.runtime import RUNTIME
from cccl_fix.audit.control_flow import ControlFlow
from cccl_fix.audit.machine_code import CONFIGURE_LAUNCH, Callee
from cccl_fix.audit.origins import NOTHING, Frame, Origins, propagate
from cccl_fix.audit.predicates import answering_branches
from cccl_fix.audit.references import References
from cccl_fix.audit.registers import ARGUMENT_REGISTERS

_SETTINGS = frozenset(name for name, entry in RUNTIME.items() if entry.configures)
_LAUNCHES = frozenset({CONFIGURE_LAUNCH, *(n for n, entry in RUNTIME.items() if entry.launches)})
_THREAD_LOCAL_ADDRESS = "__tls_get_addr"
_RUN_ONCE = ("pthread_once", "call_once")
_GUARD, _START_OF_INITIALIZER = "_ZGV", "__cxa_guard_acquire"
_ANSWERS_IN_FIRST_ARGUMENT = re.compile(r"cuda\w*(Get|Occupancy|Create|Malloc|Alloc)")
_LOCKS = ("pthread_mutex_", "pthread_rwlock_", "pthread_spin_")
# How many levels of calls are searched for a launch, for an object's name, and for its use.
_LAUNCH_DEPTH, _NAMING_DEPTH, _READING_DEPTH = 3, 2, 5
_FIRST_ARGUMENT: Origins = frozenset({Register.RDI})
# A place in a frame, which holds something once the address of a set-up has been taken.
_PUT_BY = Register.NONE, 0
_SET_UP: Origins = frozenset({Register.NONE})


@dataclass(slots=True)
class _Summary:
    returned: Origins = NOTHING
    written: Origins = NOTHING
    deciders: Origins = NOTHING
    once_flags: Origins = NOTHING
    """What it hands to `pthread_once`, to run a function that its caller has put by."""
    puts_by_set_up: bool = False


def launch_caches(references: References) -> set[str]:
    elf = references.code.elf
    if not (variables := elf.variables & elf.looked_up):
        return set()
    return set(_Search(references, variables).caches())


class _Search:
    def __init__(self, references: References, variables: set[str]) -> None:
        self.code = references.code
        self.variables = variables
        self.guarded = {
            name.replace(_GUARD, "_Z", 1) for name in variables if name.startswith(_GUARD)
        }
        self.set_ups: set[Callee] = set(_SETTINGS)
        """The functions that configure a kernel, and leave the launch to others."""
        self.lead_to_set_ups: set[Callee] = set()
        """These and the ones that take their addresses, as `std::call_once` does."""
        self._references = references
        self._near: set[int] = set()
        self._summaries: dict[int, tuple[int, _Summary]] = {}
        self.launches = cache(self._launches)
        self._names_variable = cache(self._find_variable)

    def caches(self) -> Iterator[str]:
        self._near = self._functions_near_set_ups()
        for function in sorted(self._near):
            if self._names_variable(function, _NAMING_DEPTH):
                deciders = self._summary(function, _READING_DEPTH).deciders
                yield from (origin for origin in deciders if isinstance(origin, str))

    def of_callee(self, callee: Callee | None, frame: Frame, depth: int) -> _Summary:
        if callee == _THREAD_LOCAL_ADDRESS:
            return _Summary(returned=_FIRST_ARGUMENT)
        if callee in _RUN_ONCE:
            return _Summary(once_flags=_FIRST_ARGUMENT)
        if isinstance(callee, str) and callee.startswith(("cuda", "__cuda", *_LOCKS)):
            answers = _ANSWERS_IN_FIRST_ARGUMENT.match(callee)
            return _Summary(written=_FIRST_ARGUMENT if answers else NOTHING)
        if isinstance(callee, int) and depth:
            if callee in self._near:
                depth = _READING_DEPTH  # It is read that deep anyway, and once is enough.
            is_given_variable = not self.variables.isdisjoint(frame.at_call(ARGUMENT_REGISTERS))
            if (
                is_given_variable
                or callee in self.lead_to_set_ups
                or self._names_variable(callee, _NAMING_DEPTH - 1)
                or self._runs_once(callee)
            ):
                return self._summary(callee, depth)
        # What is not read may be any member function of the object that it is given.
        return _Summary(returned=_FIRST_ARGUMENT, written=_FIRST_ARGUMENT)

    def calls_nothing(self, function: int) -> bool:
        return self._references.made_by(function).calls <= {_THREAD_LOCAL_ADDRESS}

    def _functions_near_set_ups(self) -> set[int]:
        """Goes up the callers as far as those that launch, and one further: it may own the flag."""
        near: set[int] = set()
        launchers: set[int] = set()
        level = self._references.users_of_runtime(_SETTINGS)
        while level:
            level |= {owner for part in level for owner in self.code.owners_of(part)}
            near |= level
            launchers |= {function for function in level if self.launches(function, _LAUNCH_DEPTH)}
            self.lead_to_set_ups |= (helpers := level - launchers)
            level = self._references.users_of(helpers) - near
        while fresh := {
            function
            for function in near - launchers - self.set_ups
            if self._references.made_by(function).calls & self.set_ups
        }:
            self.set_ups |= fresh
        return near | self._references.users_of(launchers)

    def _summary(self, function: int, depth: int) -> _Summary:
        known_depth, summary = self._summaries.get(function, (0, _Summary()))
        if known_depth < depth:
            self._summaries[function] = depth, summary  # What a recursive call finds.
            summary = _Reading(self, function, depth).run()
            self._summaries[function] = depth, summary
        return summary

    def _runs_once(self, function: int) -> bool:
        return not self._references.made_by(function).calls.isdisjoint(_RUN_ONCE)

    def _launches(self, callee: Callee | None, depth: int) -> bool:
        if not isinstance(callee, int):
            return callee in _LAUNCHES
        calls = self._references.made_by(callee).calls if depth else set()
        return bool(calls & _LAUNCHES) or any(self.launches(call, depth - 1) for call in calls)

    def _find_variable(self, function: int, depth: int) -> bool:
        calls, addresses = self._references.made_by(function)
        inner = (call for call in calls if depth and isinstance(call, int))
        return not self.variables.isdisjoint(addresses) or any(
            self._names_variable(call, depth - 1) for call in inner
        )


class _Reading:
    """Follows origins through one function until nothing changes."""

    def __init__(self, search: _Search, start: int, depth: int) -> None:
        self._search = search
        self._start = start
        self._depth = depth
        self._flow = ControlFlow(search.code, start)
        self._summary = _Summary()
        self._conditions: dict[int, Origins] = {}
        self._writes: dict[int, Origins] = {}
        self._set_ups: dict[int, object] = {}
        """By the address of each call, what it does. An optimizer may copy one call."""

    def run(self) -> _Summary:
        propagate(self._flow, self._start, Frame(), self._run)
        self._forget_initializers()
        summary = self._summary
        summary.written = NOTHING.union(*self._writes.values())
        for branch in self._branches_to_result():
            summary.returned |= self._conditions[branch]
        for branch, condition in self._conditions.items() if self._set_ups else ():
            suspects = (condition & summary.written) - summary.deciders
            if suspects and len(self._flow.successors[branch]) == 2:
                summary.deciders |= self._deciding(branch, suspects)
        return summary

    def _forget_initializers(self) -> None:
        """A static that only its initializer writes is a constant. Its guard may be a cache."""
        flow, search = self._flow, self._search
        starts = {call for call, to in self._callees.items() if to == _START_OF_INITIALIZER}
        if not starts:
            return
        outside = flow.blocks_from(self._start, up_to=starts)
        for at, written in self._writes.items():
            if flow.block_of(at) not in outside:
                self._writes[at] = written - search.guarded

    def _branches_to_result(self) -> Iterable[int]:
        """It may return its answer by branching."""
        branches = [branch for branch, condition in self._conditions.items() if condition]
        if not branches or self._search.calls_nothing(self._start):
            return branches
        if self._set_ups or self._launches:
            return ()
        return answering_branches(self._flow, self._start, branches)

    def _run(self, stretch: list[Instruction], frame: Frame) -> None:
        last_named = None
        for instruction in stretch:
            last_named = self._step(instruction, frame, last_named)

    def _step(
        self, instruction: Instruction, frame: Frame, last_named: Callee | None
    ) -> Callee | None:
        """Gives the function whose address was taken last, which stands for a set-up's kernel."""
        search, summary = self._search, self._summary
        if instruction.ip in self._flow.calls:
            self._call(instruction, frame, last_named)
        elif instruction.flow_control == FlowControl.CONDITIONAL_BRANCH:
            self._conditions[instruction.ip] = frame.condition
        elif instruction.flow_control == FlowControl.NEXT:
            named = None
            if instruction.is_ip_rel_memory_operand:
                named = search.code.referent(instruction.ip_rel_memory_address)
            if isinstance(named, int):
                last_named = named
                if named in search.lead_to_set_ups:
                    frame[_PUT_BY] = _SET_UP
            is_variable = isinstance(named, str) and named in search.variables
            origins = frozenset({named}) if named and is_variable else NOTHING
            if written := frame.step(instruction, origins):
                self._writes[instruction.ip] = written
        if instruction.ip in self._flow.exits:
            summary.returned |= frame[Register.RAX]
            summary.puts_by_set_up |= bool(frame[_PUT_BY])
        return last_named

    def _call(self, instruction: Instruction, frame: Frame, kernel: Callee | None) -> None:
        callee = self._callees[instruction.ip]
        if instruction.memory_base == Register.RAX and not instruction.memory_displacement:
            return  # As for a thread-local's descriptor, which leaves every origin where it was.
        if callee in self._search.set_ups:
            is_unknown = kernel is None and callee in _SETTINGS
            self._set_ups[instruction.ip] = instruction.ip if is_unknown else (callee, kernel)
        inner = self._search.of_callee(callee, frame, self._depth - 1)
        summary = self._summary
        self._writes[instruction.ip] = frame.at_call(inner.written)
        summary.deciders |= frame.at_call(inner.deciders)
        if inner.once_flags:
            if frame[_PUT_BY]:
                summary.deciders |= frame.at_call(inner.once_flags)
            else:
                summary.once_flags |= frame.at_call(inner.once_flags)
            frame[_PUT_BY] = NOTHING
        if inner.puts_by_set_up:
            frame[_PUT_BY] = _SET_UP
        frame.come_back(frame.at_call(inner.returned))

    def _deciding(self, branch: int, suspects: Origins) -> Origins:
        """Those of `suspects` that this branch shows to be caches."""
        flow = self._flow
        sides = [flow.blocks_from(side, up_to=(branch,)) for side in flow.successors[branch]]
        first, second = ({self._set_ups[c] for c in side & self._set_ups.keys()} for side in sides)
        if not (first < second or second < first):
            return NOTHING  # The same set-ups, or each side has its own.
        doing, skipping = sides if second < first else sides[::-1]
        if flow.exits.isdisjoint(skipping):
            return NOTHING
        if doing & self._launches and not skipping & self._launches:
            return NOTHING
        for call in doing & self._set_ups.keys():
            if self._set_ups[call] in first ^ second:
                served = flow.blocks_from(call, up_to=self._launches) & self._launches
                if not served or served & skipping:
                    return suspects
        # The optimizer may have copied the launch. A cache is still written on this side alone.
        own = doing - skipping
        elsewhere = (what for at, what in self._writes.items() if flow.block_of(at) not in own)
        return suspects.difference(*elsewhere)

    @cached_property
    def _callees(self) -> dict[int, Callee | None]:
        flow, code = self._flow, self._search.code
        return {call: code.callee_of(flow.instructions[call]) for call in flow.calls}

    @cached_property
    def _launches(self) -> set[int]:
        launches = self._search.launches
        return {call for call, to in self._callees.items() if launches(to, _LAUNCH_DEPTH - 1)}
