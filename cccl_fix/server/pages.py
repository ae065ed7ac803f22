"""The rules' pages as local files, so that a diagnostic can link to one with no web site."""

from functools import cache

from platformdirs import user_cache_path

from cccl_fix.report import manual
from cccl_fix.version import VERSION


@cache
def page_of(rule: str) -> str | None:
    path = user_cache_path("cccl-fix") / "rules" / VERSION / f"{rule}.md"
    if not path.is_absolute():
        return None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(manual.markdown_of(manual.pages()[rule]), "utf-8")
    except OSError:
        return None
    return path.as_uri()
