"""The launcher for a project that has none of its own."""

import os
import re
from pathlib import Path
from string import Template

from cccl_fix.analysis.project.libraries import Libraries
from cccl_fix.extract.embedded import EmbeddedSource
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.definitions import MacroWriter, Provision
from cccl_fix.rewrite.directives import at_top
from cccl_fix.rewrite.include_order import include_edit
from cccl_fix.rewrite.new_headers import NewHeaders, guarded
from cccl_fix.rewrite.style import style_of

_NAMESPACE = re.compile(r"namespace (\w+_linkage)\b")
_AFTER_MACROS = -50


def generated_launcher(builder: FixBuilder, file: SourceFile, offset: int) -> str:
    """Makes it available at the offset, and gives its name."""
    if isinstance(file, EmbeddedSource):
        return _in_string(builder, file, offset)
    model = builder.model
    headers, definitions = model.shared(NewHeaders), model.shared(MacroWriter)
    folder = model.shared(Libraries).of(file).folder
    if configured := model.project.config.support_header:
        folder = os.path.dirname(os.path.normpath(os.path.join(model.project.root, configured)))
    prefix = style_of(model, headers.neighbour(folder)).prefix
    path = headers.path(folder, prefix, "_linkage_launch")
    code = _code(prefix, definitions.name("hidden", prefix))
    text = f"{definitions.text('hidden', prefix)}\n\n{code}"
    builder.create(path, guarded("launcher", f"{prefix}_LINKAGE_LAUNCH_CUH", text))
    header = model.project.load(path)
    name = (header and _name_in(header.code)) or _name_in(code)
    if header and model.graph.surely_sees(file, offset, header):
        return name
    return builder.use(Provision(name, (include_edit(model, file, path),), new_include=path), file)


def _in_string(builder: FixBuilder, file: EmbeddedSource, offset: int) -> str:
    """A string cannot include a header of the project's."""
    if name := _name_in(file.code):
        return name
    code = _code(style_of(builder.model, file).prefix, builder.define("hidden", file, offset))
    builder.edits.append(at_top(file, code.rstrip(), _AFTER_MACROS))
    return _name_in(code)


def _code(prefix: str, hidden: str) -> str:
    template = Template(Path(__file__).with_name("launcher.h.in").read_text(encoding="ascii"))
    namespace = f"{prefix.lower().lstrip('_')}_linkage"
    return template.substitute(prefix=prefix, namespace=namespace, hidden=hidden)


def _name_in(code: str) -> str:
    match = _NAMESPACE.search(code)
    return f"{match[1]}::launch" if match else ""
