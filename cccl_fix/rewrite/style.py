"""How a library's fixes are spelled where it has no macro of its own. It is decided here alone.

No choice depends on the findings, on the paths named or on the name of the checkout.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from cccl_fix.analysis.kernels.runtime import RUNTIME, SYMBOL_FUNCTIONS
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.libraries import Libraries, Library
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.rewrite.homes import Fitness, Home, homes_of
from cccl_fix.rewrite.includes import can_include, has_read
from cccl_fix.rewrite.portability import generated_prefix, is_built_for_windows, may_meet_nvrtc
from cccl_fix.rewrite.prefixes import interface_of, prefix_of, whole_of
from cccl_fix.workspace.config import MacroNames
from cccl_fix.workspace.layout import is_header_template

NOTE_ON_PLAIN = (
    "Fixes use GCC's attributes and pragmas as they are, where nothing says that the code is built "
    "for Windows or NVRTC. Set `support-header` to get macros."
)
NOTE_ON_GUARDS = (
    "Fixes put GCC's attributes and pragmas under an #if where code may be built for Windows or "
    "NVRTC, and can include no header for macros. Set `support-header` to get macros."
)
_MANY_USERS = 10
_MOST_HOMES = 4
"""Of those that are tried. The others are hardly about macros."""


class Style(NamedTuple):
    prefix: str
    home: Home | None
    """Where new macros are defined. Without one, each file that needs a macro defines it."""
    is_plain: bool
    """GCC's attributes and pragmas are written out, and get no new macro."""
    is_for_windows: bool
    is_for_nvrtc: bool
    """Most of its kernels may be, so all are spelled for it."""
    wants_macros: bool
    """The configuration says so."""
    has_many_pragmas: bool
    """Its many kernel templates take the bare pragma, so other templates are spelled alike."""


def note_on_home(prefix: str, home: str) -> str:
    return (
        f"New macros start with {prefix}_ and are defined in {home}. "
        "`support-prefix` and `support-header` change that."
    )


def note_on_copies(prefix: str) -> str:
    return (
        f"Files that can include no header for macros get a {prefix}_ macro of their "
        "own. `support-header` defines those once, and `support-prefix` renames them."
    )


def style_of(model: Model, file: SourceFile) -> Style:
    return model.shared(_style, whole_of(model, model.shared(Libraries).holding(file)))


def _style(model: Model, library: Library) -> Style:
    config = model.project.config
    is_asked = bool(config.support_prefix or config.support_header) or config.macros != MacroNames()
    home, _ = model.shared(_best_home, library)
    is_plain = not is_asked and not _takes_macros(model, library)
    for_windows = _is_for_windows(model, library)
    has_many = is_plain and model.shared(_in_need, library).bit_count() >= _MANY_USERS
    prefix, for_nvrtc = _prefix(model, library, home), model.shared(_is_for_nvrtc, library)
    return Style(prefix, home, is_plain, for_windows, for_nvrtc, is_asked, has_many)


def _is_for_nvrtc(model: Model, library: Library) -> bool:
    users = model.graph.members(model.shared(_users, library))
    return 2 * sum(may_meet_nvrtc(model, file) for file in users) > len(users)


def _is_for_windows(model: Model, library: Library) -> bool:
    return model.shared(is_built_for_windows, library, interface_of(model, library))


def _takes_macros(model: Model, library: Library) -> bool:
    """Private code does so only if the library whose home or interface it has does."""
    home, _ = model.shared(_best_home, library)
    if not home:
        return False
    if any(generated_prefix(m) for m in home.header.macros if "HIDDEN" in m.name):
        return True
    host = whole_of(model, _host(model, library, home))
    return all(_is_served(model, each) for each in (library, host, interface_of(model, library)))


def _is_served(model: Model, library: Library) -> bool:
    """Whether its home reaches enough of it that a macro would be its one spelling."""
    home, missed = model.shared(_best_home, library)
    users = model.graph.members(model.shared(_users, library))
    if not home:
        return not users
    if _is_for_windows(model, library) or model.shared(_is_for_nvrtc, library):
        # Guards are long, so they are for the few files that cannot do without.
        return 2 * missed < max(len(users), 1)
    return not missed and home.is_usual and home.fitness == Fitness.DEDICATED


def _best_home(model: Model, library: Library) -> tuple[Home | None, int]:
    """Libraries with one prefix share a home if they can, so that a name is defined once."""
    own, fewest = model.shared(_own_home, library)
    if not own or any(map(generated_prefix, own.header.macros)):
        return own, fewest
    for home in islice(homes_of(model, library), _MOST_HOMES):
        host = whole_of(model, _host(model, library, home))
        if host == library or prefix_of(model, host) != _prefix(model, library, own):
            continue
        theirs, _ = model.shared(_own_home, host)
        is_below = model.graph.may_see(own.header, home.header)
        if theirs and theirs.header is home.header and is_below:
            missed = len(list(_missed(model, library, home)))
            if missed <= fewest:
                return home, missed
    return own, fewest


def _own_home(model: Model, library: Library) -> tuple[Home | None, int]:
    """The fittest of those that miss the fewest files, and how many those are."""
    best, fewest = None, 0
    for home in islice(homes_of(model, library), _MOST_HOMES):
        missed = len(list(islice(_missed(model, library, home), fewest if best else None)))
        if not best or missed < fewest:
            best, fewest = home, missed
        if not fewest:
            break
    return best, fewest


def _prefix(model: Model, library: Library, home: Home | None) -> str:
    return prefix_of(model, _host(model, library, home))


def _host(model: Model, library: Library, home: Home | None) -> Library:
    """A template may lie anywhere, as among the build's scripts."""
    if not home or is_header_template(home.header.path):
        return library
    return model.shared(Libraries).holding(home.header)


def _missed(model: Model, library: Library, home: Home) -> Iterator[SourceFile]:
    """The headers in which something may have to be hidden, and that cannot have its macros."""
    graph, header, prefix = model.graph, home.header, _prefix(model, library, home)
    for file in graph.members(model.shared(_users, library) & ~header.bit):
        if graph.surely_includes(file, frozenset(), header) and not graph.may_see(header, file):
            continue
        uses = (match.start() for match in model.shared(_use).finditer(file.code))
        first = next((at for at in uses if not file.is_in_directive(at)), None)
        if first is None or (
            has_read(model, file, first, header) and not graph.may_see(header, file)
        ):
            continue
        if not model.shared(can_include, file, home, prefix):
            yield file


def _words(model: Model) -> list[str]:
    return [*model.reader.spellings("__global__"), *RUNTIME, *SYMBOL_FUNCTIONS]


def _use(model: Model) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, _words(model)))})\b")


def _in_need(model: Model, library: Library) -> int:
    """Its users, less those whose kernels a macro of the project's hides."""
    macros = model.project.macros
    hiding = macros.expanding_to("visibility") | macros.expanding_to("static")
    served = model.reader.files_with(macros.expanding_to("__global__") & hiding)
    return model.shared(_users, library) & ~served


def _users(model: Model, library: Library) -> int:
    """Its headers that have a kernel, or hand one to the runtime."""
    headers = model.shared(Libraries).files_of(library) & model.graph.headers
    return headers & model.reader.files_with(_words(model)) & ~model.project.hip_only
