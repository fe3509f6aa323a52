// @ts-check
// Every page works without this script. With it, times are in the reader's zone, and the links that lead
// deeper into a tree open in place.
"use strict";

{
  const source = /** @type {HTMLScriptElement} */ (document.currentScript).src;
  const path = new URL("..", source).pathname;
  document.cookie = `folderd_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=${path}; samesite=lax`;
}

/**
 * Fetches the page that a link leads to, and returns the rows of its tree. If that page has none, as
 * after an error or the end of a sign-in, the browser goes there instead.
 * @param {HTMLAnchorElement} link
 * @returns {Promise<Element[]>}
 */
async function rowsBehind(link) {
  if (link.ariaBusy) return [];
  link.ariaBusy = "true";
  const html = await fetch(link.href).then((reply) => reply.text(), () => "");
  link.ariaBusy = null;
  const tree = new DOMParser().parseFromString(html, "text/html").querySelector("#part .tree");
  if (!tree) {
    location.assign(link.href);
    return [];
  }
  // A part of an outline repeats the row of its branch, which this page shows already.
  const list = tree.matches(".rooted") ? tree.querySelector("ul") : tree;
  return [...(list?.children ?? [])];
}

/**
 * Replaces a "Show more" link with the rows that it leads to.
 * @param {HTMLAnchorElement} link
 */
async function showMore(link) {
  const rows = await rowsBehind(link);
  if (rows.length === 0) return;
  const hadFocus = document.activeElement === link;
  link.closest("li")?.replaceWith(...rows);
  if (hadFocus && rows[0] instanceof HTMLElement) {
    rows[0].tabIndex = -1;
    rows[0].focus();
  }
}

/**
 * Shows or hides a folder's children, and fetches them the first time.
 * @param {HTMLAnchorElement} opener
 */
async function toggleFolder(opener) {
  const item = /** @type {HTMLLIElement} */ (opener.closest("li"));
  let children = item.querySelector("ul");
  if (children) {
    children.hidden = !children.hidden;
  } else {
    const rows = await rowsBehind(opener);
    if (rows.length === 0) return;
    children = item.appendChild(document.createElement("ul"));
    children.append(...rows);
  }
  opener.ariaExpanded = String(!children.hidden);
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a[data-more], a[data-open]");
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  void (link.matches("[data-more]") ? showMore(link) : toggleFolder(link));
});

// A branch whose rows did not fit on the page fetches them when it is opened.
document.addEventListener("toggle", (event) => {
  if (!(event.target instanceof HTMLDetailsElement) || !event.target.open) return;
  const link = event.target.querySelector(":scope > ul > .more:only-child > a");
  if (link instanceof HTMLAnchorElement) void showMore(link);
}, true);
