"""The harms that show when objects are compared before and after a set of fixes."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.kernels.runtime import RUNTIME
from cccl_fix.binary.names import demangle
from cccl_fix.binary.objects import NO_SYMBOL, Symbol
from cccl_fix.proof.naming import shown
from cccl_fix.proof.results import Trial
from cccl_fix.workspace.linking import Build

_BOOKKEEPING = re.compile(r"__device_stub_|__cuda|__nv_|__fat|^DW\.ref|^_ZGV|^_ZZ?N?K?St|^_ZT")
"""What nvcc, the C++ runtime and the standard library keep for themselves."""


class Alarm(NamedTuple):
    text: str
    symbols: tuple[str, ...] = ()
    """Those whose fixes may be to blame, the likeliest first."""
    path: str = ""


def alarms(trials: Sequence[Trial], build: Build, is_merged: Callable[[str], bool]) -> list[Alarm]:
    """`is_merged` tells the symbols whose copies a fix is meant to merge."""
    if found := [alarm for trial in trials for alarm in _new_diagnostics(trial)]:
        return found
    found += _lost_definitions(trials, build)
    found += _repeated_definitions(trials, build)
    found += _unequal_copies(trials)
    for trial in trials:
        found += _no_longer_local(trial, trials, is_merged)
        found += _shared_functions_with_local_state(trial)
        found += _kernels_apart_from_their_flags(trial)
    return list(dict.fromkeys(found))


def weakened(trials: Sequence[Trial]) -> set[str]:
    """The definitions that another object could link to before, and may not find now."""
    return {
        name
        for _, before, after, _ in trials
        for name, old in before.symbols.items()
        if old.is_global and not after.failure
        if _offers_less(old, after.symbols.get(name, NO_SYMBOL))
    }


def _offers_less(old: Symbol, new: Symbol) -> bool:
    is_lost = not new.is_global or (old.binding == "strong" and new.binding != "strong")
    return is_lost or (old.is_exported and not new.is_exported)


def _new_diagnostics(trial: Trial) -> Iterator[Alarm]:
    source, before, after, _ = trial
    name = os.path.basename(source)
    new = [each for each in after.diagnostics if each not in before.diagnostics]
    for each in [each for each in new if each.is_error][:1] or new:
        yield Alarm(f"{name} gets `{os.path.basename(each.path)}: {each.text}`", path=each.path)
    if after.failure and not new:
        yield Alarm(f"{name} no longer compiles: {after.failure}")


def _lost_definitions(trials: Sequence[Trial], build: Build) -> Iterator[Alarm]:
    for name in sorted(weakened(trials)):
        old = [t for t in trials if t.before.symbols.get(name, NO_SYMBOL).is_global]
        strong = [t for t in old if t.before.symbols[name].binding == "strong"]
        # A weak copy goes away once the optimizer inlines it.
        wanted = ("strong",) if strong else ("strong", "weak")
        new = [t for t in trials if t.after.symbols.get(name, NO_SYMBOL).binding in wanted]
        for user in (t for t in trials if _needs(t, name)):
            if not any(_can_link(user, each, name, build) for each in new):
                text = f"{os.path.basename(user.source)} needs `{shown(name)}`, which it takes away"
                yield Alarm(text, (name,))
        if len(strong) == 1 and not new and (place := strong[0].before.places.get(name)):
            # Where each includer defines it, no two of them can be linked today.
            includers = {trial.source for trial in trials if place[0] in trial.before.read}
            if len(includers) > 1:
                source = os.path.basename(strong[0].source)
                yield Alarm(
                    f"{source} no longer has the only definition of `{shown(name)}`", (name,)
                )


def _needs(trial: Trial, name: str) -> bool:
    symbol = trial.after.symbols.get(name)
    return symbol is not None and symbol.binding == "undefined"


def _can_link(user: Trial, definer: Trial, name: str, build: Build) -> bool:
    """A hidden symbol serves only its own binary."""
    needing, having = (build.binaries_of(trial.source) for trial in (user, definer))
    return not definer.after.symbols[name].is_hidden or not having or needing <= having


def _repeated_definitions(trials: Sequence[Trial], build: Build) -> Iterator[Alarm]:
    definers = defaultdict(list)
    for trial in trials:
        for name, symbol in trial.after.symbols.items():
            if symbol.binding == "strong":
                definers[name].append(trial)
    for name, found in definers.items():
        for pair in combinations(found, 2):
            was = (trial.before.symbols.get(name, NO_SYMBOL).binding for trial in pair)
            first, second = (build.binaries_of(trial.source) for trial in pair)
            are_apart = pair[0].source == pair[1].source or (
                first and second and not first & second
            )
            if set(was) != {"strong"} and not are_apart:
                sources = " and ".join(os.path.basename(trial.source) for trial in pair)
                yield Alarm(f"{sources} both define `{shown(name)}`", (name,))


def _newly_weak(trial: Trial) -> dict[str, Symbol]:
    """With what each was. Losing `static` changes a symbol's name, but not its demangled one."""
    before, after = trial.before.symbols, trial.after.symbols
    gone = {demangle(name): before[name] for name in before.keys() - after.keys()}
    found = {}
    for name in (name for name, symbol in after.items() if symbol.binding == "weak"):
        old = before.get(name) or gone.get(demangle(name))
        if old and old.binding in ("local", "strong"):
            found[name] = old
    return found


def _unequal_copies(trials: Sequence[Trial]) -> Iterator[Alarm]:
    """Two compilers make different code of one function, so only data counts between them."""
    checksums = defaultdict(set)
    for trial in trials:
        for name in _newly_weak(trial):
            symbol = trial.after.symbols[name]
            maker = trial.toolchain if symbol.is_function else ""
            checksums[name, maker].add(symbol.checksum)
    for (name, _), found in checksums.items():
        if len(found) > 1:
            yield Alarm(f"it merges copies of `{shown(name)}` that differ", (name,))


def _no_longer_local(
    trial: Trial, trials: Sequence[Trial], is_merged: Callable[[str], bool]
) -> Iterator[Alarm]:
    symbols = trial.after.symbols
    # The host's stand-in for a constant of the device's is writable, and never written.
    stand_ins = _registered(symbols, "__cudaRegisterVar")
    for name, old in _newly_weak(trial).items():
        if old.binding != "local" or _BOOKKEEPING.search(name):
            continue
        namesakes = (t.before.symbols[name] for t in trials if name in t.before.symbols)
        is_taken = any(namesake.binding != "local" for namesake in namesakes)
        if not name.startswith("_Z") and (symbols[name].is_exported or is_taken):
            yield Alarm(f"`{name}` becomes a global symbol whose name is not mangled", (name,))
        elif old.is_writable and name not in stand_ins and not is_merged(name):
            yield Alarm(f"all sources come to share the variable `{shown(name)}`", (name,))


def unmangled_globals(trials: Sequence[Trial]) -> set[str]:
    """The new ones, which may take the place of another source's function."""
    found = (pair for trial in trials for pair in _newly_weak(trial).items())
    return {name for name, old in found if old.binding == "local" and not name.startswith("_Z")}


def _shared_functions_with_local_state(trial: Trial) -> Iterator[Alarm]:
    symbols = trial.after.symbols
    for name in (name for name in _newly_weak(trial) if symbols[name].is_function):
        for used in _reached([name], symbols, lambda symbol: symbol.binding != "strong"):
            symbol = symbols[used]
            if symbol.binding == "local" and symbol.is_writable:
                text = (
                    f"one `{shown(name)}` serves all sources, but each has its own `{shown(used)}`"
                )
                yield Alarm(text, (name,))


def _kernels_apart_from_their_flags(trial: Trial) -> Iterator[Alarm]:
    """A function that configures a kernel, and its callers, read no variable that is exported."""
    before, after = trial.before.symbols, trial.after.symbols
    configuring = {name for name, entry in RUNTIME.items() if entry.configures} & after.keys()
    users = defaultdict(list)
    for name, symbol in after.items():
        for used in symbol.uses:
            users[used].append(name)
    set_ups = set(closure(configuring, lambda name: users.get(name, ())))
    for kernel in sorted(_registered(after, "__cudaRegisterFunction")) if set_ups else ():
        if after[kernel].is_exported or not before.get(kernel, NO_SYMBOL).is_exported:
            continue
        launchers = [name for name in users[kernel] if name in set_ups]
        read = _reached(launchers, after, lambda _: True)
        read += (u for name in launchers for caller in users[name] for u in after[caller].uses)
        for name in read:
            variable = after.get(name, NO_SYMBOL)
            is_shared = variable.binding == "weak" and variable.is_exported and variable.is_writable
            if is_shared and not _BOOKKEEPING.search(name):
                text = (
                    f"it hides `{shown(kernel)}`, and its set-up reads the exported `{shown(name)}`"
                )
                yield Alarm(text, (kernel,))


def _registered(symbols: dict[str, Symbol], registrar: str) -> set[str]:
    """All that the functions which call the runtime's registrar refer to."""
    return {name for symbol in symbols.values() if registrar in symbol.uses for name in symbol.uses}


def _reached(
    starts: Iterable[str], symbols: dict[str, Symbol], enters: Callable[[Symbol], bool]
) -> list[str]:
    def uses(name: str) -> Iterator[str]:
        for used in symbols[name].uses:
            if used in symbols and enters(symbols[used]) and not _BOOKKEEPING.search(used):
                yield used

    return closure(starts, uses)
