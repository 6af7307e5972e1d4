// The back end.

import { host } from "./host.js";
import { t } from "./language.js";
import { keep, kept } from "./storage.js";

let token = "";

/** The token comes in the address's fragment, which is never sent, and is then taken out of sight. */
export function takeToken() {
  const given = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (given) history.replaceState(null, "", "#/chat");
  if (given) keep("token", given);
  token = given ?? (token || kept("token")) ?? "";
  return given !== undefined;
}

export class ApiError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function request(path, options) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await host.fetch(`api/${path}`, { ...options, headers }).catch((error) => {
    if (host.explainsFailures) throw new ApiError("unreachable", error.message);
    throw new ApiError("unreachable", t("Oriel does not answer. Is `oriel serve` still running?"));
  });
  if (response.ok) return response;
  if (response.status === 401) {
    throw new ApiError(
      "bad_token",
      t("Open the address that `oriel serve` printed. It has a new token at each start."),
    );
  }
  const { error } = await response.json().catch(() => ({ error: { code: "failed", message: response.statusText } }));
  throw new ApiError(error.code, error.message[0].toUpperCase() + error.message.slice(1));
}

/**
 * @template T
 * @param {"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<T>}
 */
export async function api(method, path, body) {
  return (await request(path, { method, body: body && JSON.stringify(body) })).json();
}

/**
 * @typedef {object} Listener
 * @property {(event: SessionEvent, index: number) => void} event
 * @property {(blocks: Block[]) => void} [tail]
 * @property {(state: SessionState) => void} [state]
 */

/**
 * Reads a session's events until the stream ends. EventSource could not send the token.
 * @param {string} session
 * @param {string} range
 * @param {Listener} listener
 * @param {AbortSignal} [signal]
 */
export async function readEvents(session, range, listener, signal) {
  const response = await request(`sessions/${session}/events?markdown=true&changes=true&${range}`, { signal });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let [line, name, id] = ["", "", 0];
  for (let read = await reader?.read(); read?.value && !signal?.aborted; read = await reader?.read()) {
    const pieces = read.value.split("\n");
    pieces[0] = line + pieces[0];
    line = pieces.pop() ?? "";
    for (const whole of pieces) {
      if (whole === "") name = "";
      else if (whole.startsWith("id: ")) id = Number(whole.slice(4));
      else if (whole.startsWith("event: ")) name = whole.slice(7);
      else if (whole.startsWith("data: ")) {
        const data = JSON.parse(whole.slice(6));
        if (name === "") listener.event(data, id);
        else if (name === "tail") listener.tail?.(data.blocks);
        else if (name === "state") listener.state?.(data);
      }
    }
  }
}

/** @type {Promise<Models> | undefined} */
let known;

/** Asked again only after `forgetModels`, since each provider's server is asked in turn. */
export function models() {
  known ??= api("GET", "models").catch(() => {
    known = undefined;
    return { models: [], downloads: {} };
  });
  return known;
}

export function forgetModels() {
  known = undefined;
}
