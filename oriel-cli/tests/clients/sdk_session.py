"""An editor on the official Python SDK. Usage: sdk_session.py AGENT WORKSPACE.

The model's side of this script is in `clients.rs`.
"""

import asyncio
import contextlib
import os
import subprocess
import sys
from pathlib import Path

import acp
from acp import schema

AGENT, WORK = sys.argv[1], Path(sys.argv[2])


class Editor:
    def __init__(self):
        self.buffers = {str(WORK / "a.txt"): "INSIDE-A\nUNSAVED\n"}
        self.asked, self.terminals, self.outputs, self.said = [], [], {}, ""

    async def session_update(self, session_id, update, **_):
        if update.session_update in ("user_message_chunk", "agent_message_chunk"):
            self.said += update.content.text + "|"

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        outcome = {"outcome": "selected", "optionId": options[0].option_id}
        return schema.RequestPermissionResponse(outcome=outcome)

    async def read_text_file(self, session_id, path, **_):
        if path not in self.buffers and not Path(path).exists():
            raise acp.RequestError.resource_not_found(path)
        return schema.ReadTextFileResponse(content=self.buffers.get(path) or Path(path).read_text())

    async def write_text_file(self, session_id, path, content, **_):
        self.buffers.pop(path, None)
        Path(path).write_text(content)
        return schema.WriteTextFileResponse()

    async def create_terminal(self, session_id, command, args=None, cwd=None, **_):
        output = WORK.with_name(f"terminal-{len(self.terminals)}")
        with output.open("w") as file:
            process = await asyncio.create_subprocess_exec(
                command, *args, cwd=cwd, stdout=file, stderr=subprocess.STDOUT
            )
        self.terminals.append(process)
        self.outputs[len(self.terminals) - 1] = output
        return schema.CreateTerminalResponse(terminal_id=str(len(self.terminals) - 1))

    async def terminal_output(self, session_id, terminal_id, **_):
        output = self.outputs[int(terminal_id)].read_text()
        return schema.TerminalOutputResponse(output=output, truncated=False)

    async def wait_for_terminal_exit(self, session_id, terminal_id, **_):
        code = await self.terminals[int(terminal_id)].wait()
        status = {"exit_code": code} if code >= 0 else {"signal": str(-code)}
        return schema.WaitForTerminalExitResponse(**status)

    async def kill_terminal(self, session_id, terminal_id, **_):
        self.terminals[int(terminal_id)].kill()
        return schema.KillTerminalResponse()

    async def release_terminal(self, session_id, terminal_id, **_):
        return schema.ReleaseTerminalResponse()


@contextlib.asynccontextmanager
async def connect(editor):
    async with acp.spawn_agent_process(editor, AGENT, env=dict(os.environ)) as (agent, process):
        files = schema.FileSystemCapabilities(read_text_file=True, write_text_file=True)
        can = schema.ClientCapabilities(fs=files, terminal=True)
        await agent.initialize(protocol_version=1, client_capabilities=can)
        yield agent, process


async def until(holds):
    while not holds():
        await asyncio.sleep(0.02)


async def main():
    def prompt(text):
        blocks = [schema.TextContentBlock(type="text", text=text)]
        return asyncio.create_task(agent.prompt(session_id=session, prompt=blocks))

    editor = Editor()
    async with connect(editor) as (agent, process):
        session = (await agent.new_session(cwd=str(WORK), mcp_servers=[])).session_id
        await agent.set_config_option(config_id="work_mode", session_id=session, value="balanced")
        assert (await prompt("Change it")).stop_reason == "end_turn"
        question, edit, command = editor.asked
        assert (question.title, command.kind) == ("Sure?", "execute")
        assert edit.content[0].old_text == "INSIDE-A\nUNSAVED\n"
        assert (WORK / "b.txt").read_text() == "INSIDE-A\nCHANGED\n"

        turn = prompt("Wait")
        await until(lambda: len(editor.terminals) == 2)
        await agent.cancel(session_id=session)
        assert (await turn).stop_reason == "cancelled"
        assert await editor.terminals[1].wait() == -9

        turn = prompt("Talk")
        await until(lambda: "Cut short" in editor.said)
        process.kill()
        process.stdin.close()
        await process.wait()
        turn.cancel()

    editor = Editor()
    async with connect(editor) as (agent, process):
        [listed] = (await agent.list_sessions(cwd=str(WORK))).sessions
        assert (listed.session_id, listed.title) == (session, "Change it")
        await agent.load_session(cwd=str(WORK), session_id=session, mcp_servers=[])
        await until(lambda: "Cut short" in editor.said)
        assert editor.said.startswith("Change it|Done.|\n\n> not checked|Wait|"), editor.said
        assert (await prompt("Go on")).stop_reason == "end_turn"
        await agent.set_session_mode(session_id=session, mode_id="plan")
        await agent.close_session(session_id=session)
        await agent.resume_session(cwd=str(WORK), session_id=session)
        await agent.delete_session(session_id=session)


asyncio.run(asyncio.wait_for(main(), 120))
