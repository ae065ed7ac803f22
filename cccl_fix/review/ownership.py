"""Lets git read a checkout that another user owns, as the one in a container job is."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cccl_fix.errors import CcclFixError
from cccl_fix.system.git import top_level


@contextmanager
def any_owner() -> Iterator[None]:
    """Git refuses such a checkout because its settings can run programs.

    The bot only reads, with hooks and the file monitor off. That leaves the fetches of a partial
    clone, which are forbidden here.
    """
    if not _is_refused():
        yield
        return
    with TemporaryDirectory() as folder:
        # Before 2.38, git ignores this setting on the command line.
        config = Path(folder, "git", "config")
        config.parent.mkdir()
        config.write_text("[safe]\n\tdirectory = *\n")
        before = dict(os.environ)
        os.environ.update(
            GIT_CONFIG_GLOBAL=str(config), XDG_CONFIG_HOME=folder, GIT_ALLOW_PROTOCOL=""
        )
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def _is_refused() -> bool:
    try:
        top_level(".")
    except CcclFixError as error:
        return "safe.directory" in str(error)
    return False
