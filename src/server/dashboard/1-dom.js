// Elements, and how the page changes in place. Text only ever enters the page as a text node.

/* exported h, svg, show, byId */

/** @typedef {Node | string | number | null | false | undefined | Array<any>} Child */
/** @typedef {Record<string, any>} Data */

const HANDLERS = ['onclick', 'onsubmit', 'onchange'];

/** @type {(element: any, attributes: Data, children: Child[]) => any} */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value === true) element.setAttribute(name, '');
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(9).filter((child) => child || child === 0));
  return element;
}

/**
 * The tag may be followed by classes, as in 'p.muted'.
 * @type {(tag: string, attributes: Data, ...children: Child[]) => HTMLElement}
 */
function h(tag, attributes, ...children) {
  const [name, ...classes] = tag.split('.');
  return fill(document.createElement(name), { class: classes.join(' ') || null, ...attributes }, children);
}

/** @type {(tag: string, attributes: Data, ...children: Child[]) => SVGElement} */
function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @type {(id: string) => any} */
function byId(id) {
  return document.getElementById(id);
}

/** @type {(present: any, wanted: any) => void} */
function patch(present, wanted) {
  if (present.nodeName !== wanted.nodeName || (present.dataset && present.dataset.key !== wanted.dataset.key)) {
    present.replaceWith(wanted);
  } else if (present.nodeType === Node.TEXT_NODE) {
    if (present.data !== wanted.data) present.data = wanted.data;
  } else {
    for (const name of present.getAttributeNames()) if (!wanted.hasAttribute(name)) present.removeAttribute(name);
    for (const { name, value } of wanted.attributes) {
      if (present.getAttribute(name) !== value) present.setAttribute(name, value);
    }
    for (const name of HANDLERS) present[name] = wanted[name];
    show(present, [...wanted.childNodes]);
  }
}

/**
 * Keeps what has not changed, and so the focus, the selection and what is being typed.
 * @type {(parent: Element, children: Node[]) => void}
 */
function show(parent, children) {
  while (parent.childNodes.length > children.length) parent.childNodes[children.length].remove();
  children.forEach((child, i) => (parent.childNodes[i] ? patch(parent.childNodes[i], child) : parent.append(child)));
}
