"""Over the corpus, a search by name finds every declaration that libclang holds valid."""

import re
from collections import defaultdict
from contextlib import closing

import pytest

from cccl_fix.analysis.model import Model
from cccl_fix.extract.clang import census
from cccl_fix.extract.scanner import Scanner
from cccl_fix.facts.compiled import UnitPlan
from cccl_fix.options import Options
from cccl_fix.preprocess.directives import NAMES
from cccl_fix.preprocess.project import Project
from cccl_fix.preprocess.tokens import is_name
from cccl_fix.store.index import Index
from cccl_fix.system.interpreter import without_garbage_collection
from cccl_fix.workspace.disk import Disk
from cccl_fix.workspace.listing import Listing
from cccl_fix.workspace.settings import merge_settings
from tests import toolchain

# A conversion's keyword, and names that `__COUNTER__` numbers.
NOT_COMPARED = re.compile(r"operator|\w+_detail_\d+")
# With every header in one unit, libclang takes an arm that no build of that file takes.
IN_OTHER_ARMS = {"basic_ios"}


def project_at(root):
    settings = merge_settings(root, Options(use_cache=False))
    disk = Disk(settings.layout.named, None)
    return Project(settings, disk, Listing.of(settings.layout, disk), Scanner(disk, {}))


def valid_declarations(project):
    """The places of each name in each file."""
    keys = tuple(file.key for file in project.own_files if file.is_header)
    plan = UnitPlan(keys, frozenset(keys), (), ())
    found = census.take(project, plan, with_bodies=False)
    places = defaultdict(set)
    for entry in found.entries:
        if entry.is_joined and is_name(entry.name) and not NOT_COMPARED.fullmatch(entry.name):
            places[entry.place.path, entry.name].add(entry.place.offset)
    return places


def misses(model, places):
    for (path, name), offsets in places.items():
        file = model.project.by_key[path]
        found = model.reader.named(name, in_classes=True, within=file.bit)
        for offset in (at for at in offsets if not covers(found, at)):
            word = NAMES.match(file.code, offset)
            heads = model.reader.mentioning(word[0] if word else name, within=file.bit)
            # A constructor or `Owner::name` is sought through its class. A macro may make a name.
            is_written = word is not None and word[0] == name
            others = [d for d in heads if d.qualifiers or d.scope[-1:] == (name,) or not is_written]
            if not (covers(others, offset) or is_no_declaration(file.code, offset, name)):
                yield f"{path}:{file.line_of(offset)} {name}"


def covers(declarations, offset):
    return any(d.extent.start <= offset <= d.extent.end for d in declarations)


def is_no_declaration(code, offset, name):
    """`struct name` where a type is used, and what libclang makes of lists that it cannot parse."""
    before, after = code[max(offset - 400, 0) : offset], code[offset + len(name) :][:40].lstrip()
    statement = re.split(r"[;{}]", before)[-1]
    is_elaborated = statement.split()[-1:] == ["struct"] and after[:1] not in "{:;<"
    return (
        is_elaborated
        or statement.rstrip()[-1:] == ","
        or statement.count("<") > statement.count(">")
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cub-1.15", "cccl-2.3.2", "cccl-3.5", "cutlass-3.3"])
def test_no_declaration_is_missed(name):
    with without_garbage_collection():
        project = project_at(toolchain.corpus(name))
        places = valid_declarations(project)
        with closing(Model(Index(project))) as model:
            missed = sorted(misses(model, places))
    assert len(places) > 3000
    assert [miss for miss in missed if miss.split()[-1] not in IN_OTHER_ARMS] == []
