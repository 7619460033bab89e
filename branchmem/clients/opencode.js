// Written by `branchmem install opencode`. It forwards events to branchmem's hook, and its replies.
import { execFile } from "node:child_process";

const COMMAND = ["branchmem", "hook", "opencode"];
const EVENTS = ["session.created", "session.compacted", "session.idle", "session.deleted"];

export const Branchmem = async ({ client, directory }) => {
  // OpenCode does not wait for `event`, so the hooks are run one after another, in order.
  let last = Promise.resolve();

  function run(payload) {
    return new Promise((resolve) => {
      const options = { timeout: 10000, windowsHide: true };
      const hook = execFile(COMMAND[0], COMMAND.slice(1), options, (_, reply) => resolve(reply));
      hook.stdin.on("error", () => {}).end(payload);
    });
  }

  async function forward(name, input, output) {
    try {
      const payload = JSON.stringify({ hook_event_name: name, cwd: directory, input, output });
      last = last.then(() => run(payload)).catch(() => "");
      const reply = JSON.parse((await last) || "{}");
      if (reply.systemMessage) {
        const body = { message: reply.systemMessage, variant: "info" };
        client.tui.showToast({ body }).catch(() => {});
      }
      return reply.hookSpecificOutput?.additionalContext;
    } catch {
      return undefined; // the session goes on without memory
    }
  }

  return {
    event: async ({ event: { type, properties } }) => {
      const failed = type === "message.part.updated" && properties.part.state?.status === "error";
      if (failed || EVENTS.includes(type)) await forward(type, properties);
    },
    "chat.message": async (input, output) => {
      const text = await forward("chat.message", input, output);
      const part = output.parts.at(-1);
      if (!text || !part) return;
      const ids = { id: `${part.id}0`, sessionID: part.sessionID, messageID: part.messageID };
      output.parts.push({ ...ids, type: "text", text, synthetic: true });
    },
    "tool.execute.before": async (input, output) => {
      if (input.tool === "branchmem_remember") await forward("tool.execute.before", input, output);
    },
    "tool.execute.after": async (input, output) => {
      const text = await forward("tool.execute.after", input, output);
      if (text && output.content) output.content.push({ type: "text", text });
      else if (text) output.output += `\n\n${text}`;
    },
    "experimental.text.complete": async (input, output) => {
      await forward("experimental.text.complete", input, output);
    },
    dispose: () => last,
  };
};
