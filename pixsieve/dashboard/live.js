"use strict";

// Live pages: fetch this page again, and swap the part that is marked with its seconds between looks.
async function refresh(part) {
  let fresh = part;
  if (!document.hidden) {
    try {
      const reply = await fetch(document.body.dataset.address);
      if (reply.redirected) return location.reload(); // the session has ended
      if (!reply.ok) throw new Error(reply.statusText);
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      const inUse = part.matches(":active") || part.querySelector(":focus-visible") || String(getSelection());
      const found = page.getElementById(part.id);
      if (!inUse && found.outerHTML !== part.outerHTML) part.replaceWith((fresh = found));
      document.getElementById("offline").hidden = true;
    } catch {
      document.getElementById("offline").hidden = false;
    }
  }
  keepLive(fresh);
}

function keepLive(part) {
  if (part?.dataset.live) setTimeout(refresh, part.dataset.live * 1000, part);
}

keepLive(document.querySelector("[data-live]"));
