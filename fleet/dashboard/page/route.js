// The view and its filters live in the address, so that reloading and going back keep them.

export function route() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/);
  return { view: path, params: new URLSearchParams(query) };
}

export function param(name) {
  return route().params.get(name) ?? "";
}

export function href(view, params = {}) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return `#/${view}${query && "?"}${query}`;
}

export function setParams(changes) {
  const { view, params } = route();
  location.replace(href(view, { ...Object.fromEntries(params), ...changes }));
}

export function keyOf(namespace, name) {
  return namespace ? `${namespace}/${name}` : name;
}

let overview = href("");

/** The first view, with the filters that it last had. */
export function lastOverview() {
  if (route().view === "") overview = location.hash || href("");
  return overview;
}
