"""A real client drives `cccl-fix server`: pygls's, and Neovim."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient
from pygls.workspace import TextDocument

from cccl_fix import Options, api, check
from cccl_fix.checker import triage
from cccl_fix.checker.checker import Checker
from tests import projects, toolchain, verdicts

LAUNCH = "template <class K> void /* \U0001f680 */ launch(K k) {\n  k<<<1, 1>>>();\n}\n"
UNSAFE = "namespace lib { int next() { static int calls; return ++calls; } }\n"
HEADER = "include/lib/a.cuh"


class Editor:
    def __init__(self, root):
        self.root, self.uri = root, (root / HEADER).as_uri()
        self.client = LanguageClient("test", "1")
        self.document = TextDocument(self.uri, "", version=0)
        self.published = asyncio.Queue()
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda p: self._heard(p))
        self.client.feature(types.WINDOW_SHOW_MESSAGE)(lambda p: self._heard(p))

    def _heard(self, params):
        self.published.put_nowait(params)

    async def start(self):
        await self.client.start_io(sys.executable, "-m", "cccl_fix", "server")
        await self.client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        item = types.TextDocumentItem(self.uri, "cuda", 0, "")
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        assert await self.diagnostics() == []

    async def heard(self):
        return await asyncio.wait_for(self.published.get(), 120)

    async def diagnostics(self):
        return list((await self.heard()).diagnostics)

    async def type(self, text):
        self.document = TextDocument(self.uri, text, version=self.document.version + 1)
        name = types.VersionedTextDocumentIdentifier(self.document.version, self.uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(name, [change]))
        return await self.diagnostics()

    def write(self, name, text):
        projects.write(self.root, {name: text})
        event = types.FileEvent((self.root / name).as_uri(), types.FileChangeType.Changed)
        self.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))

    async def actions(self, place):
        name, context = types.TextDocumentIdentifier(self.uri), types.CodeActionContext([])
        params = types.CodeActionParams(name, place, context)
        return await self.client.text_document_code_action_async(params)

    def text_after(self, action):
        (change,) = action.edit.document_changes
        assert change.text_document.version == self.document.version
        document, (edit,) = TextDocument(self.uri, self.document.source), change.edits
        document.apply_change(types.TextDocumentContentChangePartial(edit.range, edit.new_text))
        return document.source


def drive(root, steps):
    async def run():
        editor = Editor(projects.write(root, {HEADER: "", "cccl-fix.toml": ""}))
        try:
            await editor.start()
            await steps(editor)
        finally:
            await editor.client.shutdown_async(None)
            editor.client.exit(None)
            await editor.client.stop()

    asyncio.run(run())


def test_the_server_reports_and_fixes_unsaved_text(tmp_path):
    async def steps(editor):
        (found,) = await editor.type(LAUNCH)
        assert (found.code, found.range.start.character) == ("exposed-kernel-pointer", 33)
        assert found.related_information[0].location.range.start.line == 1
        assert found.code in Path(found.code_description.href.removeprefix("file://")).read_text()
        fix, suppress, fix_all = await editor.actions(found.range)
        assert fix.is_preferred
        assert editor.text_after(fix_all) == editor.text_after(fix)
        for text in [editor.text_after(fix), editor.text_after(suppress)]:
            assert await editor.type(text) == []

        (found,) = await editor.type(UNSAFE)
        fix, _ = await editor.actions(found.range)
        assert "(unsafe)" in fix.title and not fix.is_preferred

    drive(tmp_path, steps)
    assert (tmp_path / HEADER).read_text() == ""


def test_the_server_follows_other_files_and_the_configuration(tmp_path):
    async def steps(editor):
        editor.write("include/lib/b.cuh", "#define API\n")
        await editor.diagnostics()
        assert await editor.type(f'#include "b.cuh"\n{LAUNCH.replace("void", "API void")}')
        editor.write("include/lib/b.cuh", "#define API static\n")
        assert await editor.diagnostics() == []
        editor.write("include/lib/b.cuh", "#define API\n")
        assert await editor.diagnostics()
        editor.write("cccl-fix.toml", "ignore = 1")
        assert "cccl-fix.toml" in (await editor.heard()).message
        editor.write("cccl-fix.toml", 'ignore = ["exposed-kernel-pointer"]')
        assert await editor.diagnostics() == []

    drive(tmp_path, steps)


def test_diagnostics_while_typing_equal_those_of_a_cold_run(tmp_path, monkeypatch):
    projects.write(tmp_path, {HEADER: "", "cccl-fix.toml": ""})
    path, options = str(tmp_path / HEADER), Options(use_cache=False, cuda_headers=False)
    checker, analyses = Checker(tmp_path, options), []
    monkeypatch.setattr(triage, "findings_of", counted(triage.findings_of, analyses))

    def places(report):
        return [(f.symbol, f.line, f.column, f.message, f.evidence) for f in report.findings]

    def is_analyzed_again(added):
        text = {
            path: LAUNCH.replace("template", f"{added}\nusing Size = int;\ntemplate", 1).encode()
        }
        checker.suppose(text)
        analyses.clear()
        typed, count = checker.draft([path]), len(analyses)
        assert places(typed) == places(check([path], options, contents=text, rehearse=False)) != []
        return bool(count)

    padding = "// " + "a licence " * 30 + "\n"
    assert is_analyzed_again(padding + "inline int one() { return 0; }")
    assert not is_analyzed_again(padding + "inline int one() { return 1; }")
    assert not is_analyzed_again(padding + "inline int one() {\n  return 10;\n}")
    assert is_analyzed_again(padding + "template <class K> void more(K k) { k<<<1, 1>>>(); }")


def counted(function, calls):
    return lambda *arguments: calls.append(None) or function(*arguments)


NEOVIM_SCRIPT = """
vim.lsp.start({name = 'cccl-fix', cmd = %s, root_dir = vim.fn.getcwd()})
vim.api.nvim_buf_set_lines(0, 0, -1, false, %s)
assert(vim.wait(120000, function() return #vim.diagnostic.get(0) == 1 end))
vim.lsp.buf.code_action({context = {only = {'source.fixAll'}, diagnostics = {}}, apply = true})
assert(vim.wait(120000, function() return #vim.diagnostic.get(0) == 0 end))
vim.cmd('write')
"""


@pytest.mark.slow
def test_neovim_applies_what_the_command_would(tmp_path):
    def table(items):
        return "{" + json.dumps(items, ensure_ascii=False)[1:-1] + "}"

    root = projects.write(tmp_path / "project", {HEADER: LAUNCH, "cccl-fix.toml": ""})
    (expected,) = api.fix(root, write=False).changes
    command = table([sys.executable, "-m", "cccl_fix", "server"])
    script = {"edit.lua": NEOVIM_SCRIPT % (command, table(LAUNCH.splitlines()))}
    projects.write(tmp_path, script | {f"project/{HEADER}": ""})
    editor = [toolchain.neovim(), "--clean", "--headless", "-n", HEADER]
    steps = ["-c", f"luafile {tmp_path}/edit.lua", "-c", "qall!"]
    printed = verdicts.execute([*editor, *steps], root, {"HOME": os.fspath(tmp_path)}).printed
    assert (root / HEADER).read_bytes() == expected.new, printed
