// A small SDK for Postern plugins: JSON-RPC lines on stdin and stdout. It has no dependencies, and is yours to edit.
// Log with console.error; stdout belongs to the protocol.
import { createInterface } from "node:readline";

/** @typedef {(params: any) => unknown} Handler */

/** @type {Map<string, Handler>} */
const handlers = new Map();
/** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
const pending = new Map();
let lastId = 0;

/** @param {object} message */
function write(message) {
  process.stdout.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
}

/**
 * Calls a method of the host. A refusal rejects with an Error that has a `code`.
 * @param {string} method @param {object} [params] @returns {Promise<any>}
 */
export function call(method, params = {}) {
  return new Promise((resolve, reject) => {
    pending.set(++lastId, { resolve, reject });
    write({ id: lastId, method, params });
  });
}

/** Handles a message from the host, such as `panel/open`. @param {string} method @param {Handler} handler */
export function on(method, handler) {
  handlers.set(method, handler);
}

/** Handles a command from the manifest. @param {string} id @param {Handler} handler */
export function onCommand(id, handler) {
  handlers.set(`command/execute ${id}`, handler);
}

/** Handles the events of one element of the panel. @param {string} id @param {Handler} handler */
export function onElement(id, handler) {
  handlers.set(`ui/event ${id}`, handler);
}

/** Handles a tool from the manifest; what it returns goes to the agent. @param {string} name @param {Handler} handler */
export function onTool(name, handler) {
  handlers.set(`tools/call ${name}`, (params) => handler(params.arguments));
}

/** @param {string} line */
async function receive(line) {
  const { id, method, params = {}, result, error } = JSON.parse(line);
  if (method === undefined) {
    const waiting = pending.get(id);
    pending.delete(id);
    return error ? waiting?.reject(Object.assign(new Error(error.message), error)) : waiting?.resolve(result);
  }
  try {
    const handler = handlers.get(`${method} ${params.command ?? params.element ?? params.name}`) ?? handlers.get(method);
    const answer = await handler?.(params);
    if (id !== undefined) write({ id, result: answer ?? null });
  } catch (failure) {
    console.error(failure);
    const message = failure instanceof Error ? failure.message : String(failure);
    write(id === undefined ? { method: "ui/notify", params: { message, kind: "error" } } : { id, error: { code: -32603, message } });
  }
  if (method === "shutdown") process.exit(0);
}

/** Serves the host until it says to stop. Call it once the handlers are set. */
export function run() {
  createInterface({ input: process.stdin }).on("line", receive).on("close", () => process.exit(0));
}
