from collections.abc import Iterator
from functools import partial

from cccl_fix.rule import (
    HEADER,
    DirectInclude,
    Fault,
    FixBuilder,
    Invalid,
    Libraries,
    Library,
    Model,
    NewHeaders,
    NoFixError,
    Rule,
    Span,
    Valid,
    direct_uses,
    hazards_of_cuda_h,
    hazards_of_include,
    hazards_of_wrappers,
    helper_header,
    known_wrappers,
    macros_for_header,
    removal,
    style_of,
)

_BINDS = f"{HEADER} binds the build to one minor version of the toolkit"


def check(model: Model) -> Iterator[Fault]:
    uses = list(direct_uses(model))
    for use in uses:
        if not use.is_sound:
            if use.is_helper:
                message = "this helper binds nvJitLink's plain names, which CUDA 12.0 to 12.2 lack"
            else:
                message = _BINDS
            span, fix = (
                Span(use.file, use.include.start, use.include.end),
                partial(_fix, use=use, uses=uses),
            )
            yield Fault(span, HEADER, message, fix, hazards_of_wrappers(model, known_wrappers()))
    for macro in macros_for_header(model):
        directive = macro.directive
        yield Fault(Span(macro.file, directive.start, directive.end), HEADER, _BINDS, _no_fix)


def _no_fix(_: FixBuilder) -> str:
    raise NoFixError("a macro names the header; include it by its own name first")


def _fix(builder: FixBuilder, use: DirectInclude, uses: list[DirectInclude]) -> str:
    library = _library(builder, use, uses)
    path = _existing_helper(builder, use, uses, library)
    if path is None:
        headers = builder.model.shared(NewHeaders)
        prefix = style_of(builder.model, headers.neighbour(library.folder)).prefix
        path = headers.path(library.folder, prefix, "_nvjitlink")
        builder.create(path, helper_header(prefix).decode())
    builder.hazards += hazards_of_cuda_h(builder.model, use)
    builder.hazards += hazards_of_include(builder.model, use.file, path)
    name = builder.model.shared(Libraries).header_name(use.file, path)
    builder.replace(Span(use.file, use.include.start, use.include.end), name)
    spans = [Span(use.file, directive.start, directive.end) for directive in use.switches]
    for prototype in (p for p in use.prototypes if p.name in known_wrappers()):
        spans.append(Span(use.file, prototype.tokens[0].start, prototype.last_token.end))
    builder.edits += map(removal, spans)
    return f"include {name} instead"


def _library(builder: FixBuilder, use: DirectInclude, uses: list[DirectInclude]) -> Library:
    """One helper serves a component, unless its headers are installed as several libraries.

    It lies among the public headers only if one of them needs it.
    """
    libraries = builder.model.shared(Libraries)
    own = libraries.holding(use.file)
    if libraries.is_installed(own):
        return own
    others = {libraries.holding(other.file) for other in uses}
    near = [other for other in others if libraries.component(other) == libraries.component(own)]
    return min(near, key=lambda other: (not libraries.is_installed(other), other))


def _existing_helper(
    builder: FixBuilder, use: DirectInclude, uses: list[DirectInclude], library: Library
) -> str | None:
    """The project's own, if it is sound and including it makes no cycle."""
    model = builder.model
    for other in uses:
        file = other.file
        is_near = _library(builder, other, uses) == library and file.is_header
        is_own = model.project.roles.owner(file.path) == model.project.roles.owner(use.file.path)
        if (
            other.is_sound
            and other.prototypes
            and is_near
            and is_own
            and not model.graph.may_see(file, use.file)
        ):
            return file.path
    return None


RULE = Rule(
    name="versioned-inline-wrapper",
    summary="A file includes `nvJitLink.h`, whose inline wrappers tie the build to one minor "
    "version of the toolkit.",
    symptom="A program built with CUDA 12.9 does not load with 12.8: `undefined symbol: "
    "__nvJitLinkCreate_12_9, version libnvJitLink.so.12`.",
    errors=["undefined symbol: __nvJitLink...", "undefined reference to `__nvJitLink..."],
    cause="The header wraps each call in a `static inline` function that calls a name with the "
    "toolkit's version in it. Defining `NVJITLINK_NO_INLINE` and declaring the plain names fails "
    "with 12.0 to 12.2, whose libraries do not export them.",
    cure="It includes a generated helper header instead, which calls names that every minor "
    "version has. If your project has a sound helper already, that is used. A helper that calls "
    "names with no version on CUDA 12 is changed to include the generated one.",
    unsafe_when="""
        - The include names a folder, or an `nvJitLink.h` that was found has a wrapper that the
          helper lacks.
        - The helper's `cuda.h` would do harm, because the include stands inside a namespace or
          other braces, or the project declares names such as `CUresult` or `cuInit` itself.
        - The project has a `cuda.h` of its own, or stubs such as `__nvJitLinkCreate_12_4`.
        - The helper may be missing where the file is used, because a build file lists the headers
          by name, or the file is installed or handed to NVRTC.
        """,
    no_fix_when="A macro names the header.",
    check=check,
    invalid=[
        Invalid("#include <nvJitLink.h>", fix={"<nvJitLink.h>": '"cccl_fix_nvjitlink.h"'}),
        Invalid(
            """
            namespace jit {
            #include <nvJitLink.h>
            }
            """,
            fix={"<nvJitLink.h>": '"jit_nvjitlink.h"'},
            is_safe=False,
        ),
    ],
    valid=[
        Valid("#include <nvrtc.h>"),
        Valid("""
            #if 0
            #include <nvJitLink.h>
            #endif
            """),
    ],
)
