"""How a library's fixes are spelled where it has no macro of its own. It is decided here alone.

No choice depends on the findings, on the paths named or on the name of the checkout.
"""

from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.libraries import Libraries, Library
from cccl_fix.analysis.project.platforms import may_lack_gnu_extensions
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.rewrite.homes import Fitness, Home, home_of
from cccl_fix.rewrite.prefixes import prefix_of
from cccl_fix.workspace.config import MacroNames

NOTE_ON_PLAIN = (
    "Fixes use GCC's attributes and pragmas as they are, where nothing says that the code is built "
    "for Windows or NVRTC. Set `support-header` to get macros."
)


class Style(NamedTuple):
    prefix: str
    home: Home | None
    """Where new macros are defined. Without one, each file that needs a macro defines it."""
    needs_macros: bool
    """GCC's attributes and pragmas have to vanish in some builds, or the user asked for macros."""

    @property
    def is_plain(self) -> bool:
        """Whether attributes and pragmas are written as they are, although a macro would do."""
        home = self.home
        has_usual_home = home and home.is_usual and home.fitness == Fitness.DEDICATED
        return not self.needs_macros and not has_usual_home

    def note_on_home(self, home: str) -> str:
        return (
            f"New macros start with {self.prefix}_ and are defined in {home}. "
            "`support-prefix` and `support-header` change that."
        )

    def note_on_copies(self) -> str:
        return (
            f"Files that can include no header for macros get an #if or a {self.prefix}_ macro of "
            "their own. `support-header` defines those once, and `support-prefix` renames them."
        )


def style_of(model: Model, file: SourceFile) -> Style:
    return model.shared(_style, model.shared(Libraries).holding(file))


def _style(model: Model, library: Library) -> Style:
    config, libraries = model.project.config, model.shared(Libraries)
    home = home_of(model, library)
    prefix = prefix_of(model, libraries.holding(home.header) if home else library)
    is_asked = bool(config.support_prefix or config.support_header) or config.macros != MacroNames()
    return Style(prefix, home, is_asked or may_lack_gnu_extensions(model, library))
