"use strict";

// Live pages: fetch this page again, and bring up to date the part that is marked with its seconds between looks.
async function refresh(part) {
  if (!document.hidden) {
    try {
      const reply = await fetch(document.body.dataset.address);
      if (reply.redirected) return location.reload(); // the session has ended
      if (!reply.ok) throw new Error(reply.statusText);
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      patch(part, page.getElementById(part.id));
      document.getElementById("offline").hidden = true;
    } catch {
      document.getElementById("offline").hidden = false;
    }
  }
  keepLive(part);
}

// A form or a link never turns into another one, so a key press cannot go where the reader did not aim it.
function identity(node) {
  return [node.nodeName, ...["id", "action", "href"].map((name) => node.getAttribute?.(name))].join();
}

// Only what differs is touched, so the focus, a selection and a click under way all survive.
function patch(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name) && old.name !== "once") old.setAttribute(name, value);
  }
  const rest = [...old.childNodes];
  for (const child of [...fresh.childNodes]) {
    const candidates = child instanceof Element ? rest : rest.slice(0, 1);
    const place = candidates.findIndex((one) => identity(one) === identity(child));
    if (place < 0) {
      old.insertBefore(child, rest[0] ?? null);
    } else {
      rest.splice(0, place).forEach((one) => one.remove());
      patch(rest.shift(), child);
    }
  }
  rest.forEach((one) => one.remove());
}

function keepLive(part) {
  if (part?.dataset.live) setTimeout(refresh, part.dataset.live * 1000, part);
}

keepLive(document.querySelector("[data-live]"));
