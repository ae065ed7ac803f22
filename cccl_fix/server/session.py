"""Keeps the diagnostics of the open files current, and answers requests for fixes."""

import asyncio
import os
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path
from pygls.workspace import TextDocument

from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Report
from cccl_fix.options import Options
from cccl_fix.report.entries import TOOL, entries
from cccl_fix.server.actions import FIX_ALL, Actions
from cccl_fix.server.diagnostics import diagnostic_of
from cccl_fix.server.pages import page_of
from cccl_fix.server.worker import Request, Worker
from cccl_fix.version import VERSION
from cccl_fix.workspace.disk import Overlay
from cccl_fix.workspace.layout import may_be_code

_PAUSE_SECONDS = 0.05
"""Keystrokes that come closer together share one analysis."""


def serve(options: Options) -> None:
    """On standard input and output, until the editor ends it."""
    server = LanguageServer(TOOL, VERSION)
    worker = Worker(options)
    session = _Session(server, worker)

    @server.feature(types.INITIALIZED)
    def start(_: types.InitializedParams) -> None:
        session.watch_files()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(_: types.DidOpenTextDocumentParams) -> None:
        session.refresh()

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def typed(_: types.DidChangeTextDocumentParams) -> None:
        session.refresh(is_typing=True)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        session.refresh(changed=[params.text_document.uri])

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        uri = params.text_document.uri
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
        session.refresh(changed=[uri])

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def changed(params: types.DidChangeWatchedFilesParams) -> None:
        if uris := [change.uri for change in params.changes if "/.git/" not in change.uri]:
            session.refresh(changed=uris)

    kinds = [types.CodeActionKind.QuickFix, FIX_ALL]

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(kinds))
    async def actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        return await session.actions(params)

    try:
        server.start_io()
    finally:
        worker.close()


class _Session:
    def __init__(self, server: LanguageServer, worker: Worker) -> None:
        self._server = server
        self._worker = worker
        self._turn = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None
        self._is_stale = False
        self._is_typing = True
        self._changed: set[str] = set()
        self._with_findings: set[str] = set()
        self._last_error = ""

    def watch_files(self) -> None:
        workspace = self._server.client_capabilities.workspace
        watching = workspace.did_change_watched_files if workspace else None
        if watching and watching.dynamic_registration:
            method = types.WORKSPACE_DID_CHANGE_WATCHED_FILES
            options = types.DidChangeWatchedFilesRegistrationOptions(
                [types.FileSystemWatcher("**/*")]
            )
            registration = types.Registration(TOOL, method, options)
            self._server.client_register_capability(types.RegistrationParams([registration]))

    def refresh(self, *, is_typing: bool = False, changed: list[str] | None = None) -> None:
        self._is_stale = True
        self._is_typing &= is_typing
        self._changed.update(filter(None, map(_path_of, changed or ())))
        if self._task is None or self._task.done():
            self._task = asyncio.ensure_future(self._catch_up())

    async def actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        """Editors ask at each move of the cursor. Only a file with findings needs a rehearsal."""
        if self._task:
            await asyncio.shield(self._task)
        path = _path_of(params.text_document.uri)
        if path not in self._with_findings:
            return []
        documents = self._documents()
        versions = {name: (each.uri, each.version) for name, each in documents.items()}
        text = _bytes_of(documents[path]) if path in documents else b""

        def document(name: str) -> types.OptionalVersionedTextDocumentIdentifier:
            uri, version = versions.get(name, (Path(name).as_uri(), None))
            return types.OptionalVersionedTextDocumentIdentifier(uri, version)

        lines = range(params.range.start.line + 1, params.range.end.line + 2)
        codec, only = self._server.workspace.position_codec, params.context.only
        return [
            action
            for report in await self._reports(documents, needs_edits=True) or ()
            for action in Actions(report, codec, document).at(path, lines, text)
            if not only or any(_kind_of(action).startswith(_text_of(kind)) for kind in only)
        ]

    async def _catch_up(self) -> None:
        while self._is_stale:
            await asyncio.sleep(_PAUSE_SECONDS)
            is_typing, self._is_stale, self._is_typing = self._is_typing, False, True
            documents = self._documents()
            versions = {path: document.version for path, document in documents.items()}
            reports = await self._reports(documents, is_typing=is_typing)
            if reports is None:
                continue
            self._with_findings = {f.path for report in reports for f in entries(report)}
            for path, document in self._documents().items():
                if path in versions and versions[path] == document.version:
                    self._publish(path, document, reports)

    def _publish(self, path: str, document: TextDocument, reports: list[Report]) -> None:
        codec = self._server.workspace.position_codec
        found = [
            diagnostic_of(finding, report, codec, page_of(finding.rule))
            for report in reports
            for finding in entries(report)
            if finding.path == path
        ]
        params = types.PublishDiagnosticsParams(document.uri, found, document.version)
        self._server.text_document_publish_diagnostics(params)

    async def _reports(
        self,
        documents: dict[str, TextDocument],
        *,
        is_typing: bool = False,
        needs_edits: bool = False,
    ) -> list[Report] | None:
        """None after an error, which is shown once."""
        unsaved: Overlay = {path: _bytes_of(document) for path, document in documents.items()}
        async with self._turn:
            changed, self._changed = tuple(sorted(self._changed)), set()
            request = Request(tuple(sorted(documents)), unsaved, changed, is_typing, needs_edits)
            try:
                reports = await asyncio.to_thread(self._worker.reports, request)
            except CcclFixError as error:
                if str(error) != self._last_error:
                    message = types.ShowMessageParams(types.MessageType.Error, f"{TOOL}: {error}")
                    self._server.window_show_message(message)
                self._last_error = str(error)
                return None
        self._last_error = ""
        return reports

    def _documents(self) -> dict[str, TextDocument]:
        every = self._server.workspace.text_documents.values()
        by_path = {_path_of(document.uri): document for document in every}
        return {path: document for path, document in by_path.items() if path and may_be_code(path)}


def _path_of(uri: str) -> str:
    path = to_fs_path(uri)
    return os.path.realpath(path) if path else ""


def _bytes_of(document: TextDocument) -> bytes:
    return document.source.encode("utf-8", "replace")


def _kind_of(action: types.CodeAction) -> str:
    return _text_of(action.kind or "")


def _text_of(kind: str) -> str:
    return kind.value if isinstance(kind, types.CodeActionKind) else kind
