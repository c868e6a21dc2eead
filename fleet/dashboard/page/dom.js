// Describes elements as plain objects, and brings the page in line with them. Every string becomes a text node.

/** An attribute called `on…` is a handler, and `style` is an object of properties. Null and false are left out. */
export function h(tag, attributes, ...children) {
  const kept = children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");
  return { tag, attributes: attributes ?? {}, children: kept };
}

const descriptions = new WeakMap();

/** Keeps the elements that can stay, and with them the focus, the selection and what is scrolled or unfolded. */
export function render(parent, ...content) {
  const { children } = h("", null, content);
  const keys = new Set(children.map((child) => child.attributes?.key));
  for (const node of [...parent.childNodes]) {
    if (keyOf(node) !== undefined && !keys.has(keyOf(node))) node.remove();
  }
  let next = parent.firstChild;
  for (const child of children) {
    const node = reusable(next, child) ?? (child.tag ? document.createElement(child.tag) : new Text());
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    update(node, child);
  }
  while (next) {
    const spare = next;
    next = next.nextSibling;
    spare.remove();
  }
}

function keyOf(node) {
  return descriptions.get(node)?.attributes.key;
}

function reusable(node, child) {
  const key = child.attributes?.key;
  while (key !== undefined && node && keyOf(node) !== key) node = node.nextSibling;
  if (!node || keyOf(node) !== key) return null;
  return (child.tag ? descriptions.get(node)?.tag === child.tag : node instanceof Text) ? node : null;
}

function update(node, child) {
  if (!child.tag) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  const before = descriptions.get(node)?.attributes ?? {};
  descriptions.set(node, child);
  if (!child.attributes.unmanaged) render(node, child.children);
  for (const name of Object.keys({ ...before, ...child.attributes })) {
    if (before[name] !== child.attributes[name]) setAttribute(node, name, child.attributes[name]);
  }
}

function setAttribute(node, name, value) {
  if (name === "key" || name === "unmanaged") return;
  if (name.startsWith("on")) node[name] = value;
  else if (name === "value") {
    if (node.value !== value) node.value = value;
  } else if (name === "style") {
    for (const [property, each] of Object.entries(value ?? {})) node.style.setProperty(property, each);
  } else if (value == null || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}
