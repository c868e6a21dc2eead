// The server's state, kept current over a WebSocket.

const RETRY_MS = 1000;
const PATIENCE_MS = 8000;

// Its objects have no prototype, since `constructor` is a fine name for a cluster.
export let state = Object.create(null);

let socket;
let wanted = "";
let heardAt = performance.now();
let broken = false;

/** Applies a JSON merge patch. What the patch leaves alone stays the same object. */
function patched(old, patch) {
  const result = Object.assign(Object.create(null), old);
  for (const key of Object.keys(patch)) {
    const value = patch[key];
    if (value === null) delete result[key];
    else result[key] = typeof value === "object" && !Array.isArray(value) ? patched(result[key], value) : value;
  }
  return result;
}

export function connect(onChange) {
  let first = true;
  socket = new WebSocket(`ws://${location.host}${location.pathname.replace(/[^/]*$/, "stream")}`);
  socket.onopen = () => wanted && socket.send(wanted);
  socket.onmessage = ({ data }) => {
    const patch = JSON.parse(data);
    state = patched(first ? null : state, patch);
    if ("now" in patch) heardAt = performance.now();
    first = broken = false;
    onChange();
  };
  socket.onclose = () => {
    broken = true;
    onChange();
    setTimeout(connect, RETRY_MS, onChange);
  };
}

/** Asks for one placement in full, as `state.detail`. The empty key asks for none. */
export function follow(key) {
  if (key !== wanted && socket?.readyState === WebSocket.OPEN) socket.send(key);
  wanted = key;
}

export function isCutOff() {
  return broken || (!state.loading && performance.now() - heardAt > PATIENCE_MS);
}

/** By the hub's clock, in seconds. */
export function now() {
  return state.now + (performance.now() - heardAt) / 1000;
}

/** Null while a part is current. Otherwise `since` is when it last was, and is missing if it never was read. */
export function gapIn(part) {
  if (!state[part]) return {};
  return state.gaps[part] ?? (isCutOff() ? { since: state.now } : null);
}
