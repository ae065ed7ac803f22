"""The launcher for a project that has none of its own."""

import os
import re
from pathlib import Path
from string import Template

from cccl_fix.extract.embedded import EmbeddedSource
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.definitions import Definitions, Provision
from cccl_fix.rewrite.directives import at_top
from cccl_fix.rewrite.libraries import Libraries
from cccl_fix.rewrite.new_headers import NewHeaders, guarded
from cccl_fix.rewrite.prefixes import Prefixes

_NAMESPACE = re.compile(rb"namespace (\w+_linkage)\b")


def generated_launcher(builder: FixBuilder, file: SourceFile, offset: int) -> str:
    """Makes it available at the offset, and gives its name."""
    model, prefix = builder.model, builder.model.shared(Prefixes).of(file)
    namespace = f"{prefix.lower().lstrip('_')}_linkage"
    template = Template(Path(__file__).with_name("launcher.h.in").read_text(encoding="ascii"))
    if isinstance(file, EmbeddedSource):  # A string cannot include a header of the project's.
        if found := _NAMESPACE.search(file.data):
            return f"{found[1].decode()}::launch"
        hidden = builder.use(model.shared(Definitions).provide("hidden", file, offset), file)
        text = template.substitute(prefix=prefix, namespace=namespace, hidden=hidden)
        builder.edits.append(at_top(file, text.rstrip(), -50))
        return f"{namespace}::launch"
    headers, definitions = model.shared(NewHeaders), model.shared(Definitions)
    folder = model.shared(Libraries).of(file).folder
    if configured := model.project.config.support_header:
        folder = os.path.dirname(os.path.normpath(os.path.join(model.project.root, configured)))
    path = headers.path(folder, prefix, "_linkage_launch")
    hidden = definitions.name("hidden", prefix)
    text = template.substitute(prefix=prefix, namespace=namespace, hidden=hidden)
    text = f"{definitions.text('hidden', prefix)}\n\n{text}"
    builder.create(path, guarded("launcher", f"{prefix}_LINKAGE_LAUNCH_CUH", text))
    header = model.project.load(path)
    if header and (found := _NAMESPACE.search(header.data)):
        namespace = found[1].decode()
    if header and model.graph.surely_sees(file, offset, header):
        return f"{namespace}::launch"
    include = headers.include(file, path)
    return builder.use(Provision(f"{namespace}::launch", (include,), adds_include=True), file)
