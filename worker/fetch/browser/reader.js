// Reads and works a frame from a world of its own, where the page's scripts cannot change what it calls.
// It goes by a symbol, since an element's id can take the place of any name.
globalThis[Symbol.for("reader")] ??= (() => {
  const MIN_SIDE = 64;
  const DRAWN_SIDE = 640;
  const MAX_DRAWN = 48;
  const MAX_ELEMENTS = 50000;
  const MAX_CONTROLS = 300;
  const SHORT_PAGE = 2500;
  const QUIET_MS = 60;
  const NEVER_DRAWN_MS = 1000;
  const UNSEEN = new Set(["script", "style", "noscript", "template", "link", "base", "path"]);
  const VOID = new Set(["area", "br", "col", "embed", "frame", "hr", "img", "input", "meta", "source", "wbr"]);
  const CONTROLS =
    "button, a, summary, [role=button], [onclick], input:is([type=submit], [type=button], [type=image], [type=checkbox])";
  const FIELDS =
    "select, textarea, [class*=captcha i], [data-sitekey], input:not([type=hidden], [type=submit], [type=button], " +
    "[type=image], [type=checkbox], [type=radio], [type=search], [name=q], [name=s])";

  const passed = new Map(); // pictures by address, which a long list may drop again as it scrolls
  const drawn = new WeakMap();
  const pressed = new WeakSet();
  let drawnCount = 0;
  let controls = [];

  const escape = (text) => text.replace(/[&<"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const parentOf = (element) => element.parentElement ?? element.getRootNode().host;
  const isVisible = (element) => element.checkVisibility({ visibilityProperty: true });
  const words = (element) => (element.innerText ?? "").replace(/\s+/g, " ").trim();

  function elements(root = document, found = []) {
    for (const element of root.querySelectorAll("*")) {
      if (found.push(element) > MAX_ELEMENTS) break;
      if (element.shadowRoot) elements(element.shadowRoot, found);
    }
    return found;
  }

  function closest(element, test) {
    while (element && !test(element)) element = parentOf(element);
    return element;
  }

  // A canvas or a blob has no address, so its pixels travel in a data: URL.
  function pixels(element) {
    const width = element.naturalWidth ?? element.width;
    const height = element.naturalHeight ?? element.height;
    if (!drawn.has(element) && Math.min(width, height) >= MIN_SIDE && drawnCount++ < MAX_DRAWN) {
      const scale = Math.min(1, DRAWN_SIDE / Math.max(width, height));
      const copy = Object.assign(document.createElement("canvas"), { width: width * scale, height: height * scale });
      try {
        copy.getContext("2d").drawImage(element, 0, 0, copy.width, copy.height);
        drawn.set(element, copy.toDataURL("image/jpeg", 0.9));
      } catch {
        // It holds another origin's picture, whose address was noted when it was asked for.
      }
    }
    return drawn.get(element) ?? "";
  }

  function backgroundOf(element) {
    const layers = [null, "::before", "::after"].map((part) => getComputedStyle(element, part).backgroundImage);
    return layers.filter((layer) => layer.includes("url(")).join(",");
  }

  function startTag(element, name, shown) {
    const attributes = new Map(element.getAttributeNames().map((key) => [key, element.getAttribute(key)]));
    const { width, height } = element.getBoundingClientRect();
    const size = `width:${Math.round(width)}px;height:${Math.round(height)}px;`;
    const small = width > 0 && Math.max(width, height) < MIN_SIDE;
    if (name === "a" && typeof element.href === "string" && element.href) attributes.set("href", element.href);
    if (name === "img") {
      shown.add(element.currentSrc).add(element.src);
      if (!element.src || element.src.startsWith("blob:")) attributes.set("src", pixels(element));
      else attributes.set("src", element.src); // a route may have changed the base since it was set
      if (small) attributes.set("style", size);
    } else if (name === "video") {
      shown.add(element.poster);
    }
    const background = width > 0 || attributes.has("style") ? backgroundOf(element) : "";
    for (const [, url] of background.matchAll(/url\("(.*?)"\)/g)) shown.add(url);
    if (background) {
      const { backgroundPosition } = getComputedStyle(element);
      const box = width > 0 && height > 0 ? size : "";
      attributes.set("style", `${box}background-image:${background};background-position:${backgroundPosition}`);
    }
    return `<${name}${[...attributes].map(([key, value]) => ` ${key}="${escape(value ?? "")}"`).join("")}>`;
  }

  function serialise(root, shown, room) {
    const parts = [];
    const stack = [root];
    for (let count = 0; stack.length && room > 0 && count < 4 * MAX_ELEMENTS; count++) {
      const node = stack.pop();
      let part = "";
      if (typeof node === "string") {
        part = node;
      } else if (node instanceof Text) {
        part = escape(node.data);
      } else if (node instanceof Element && !UNSEEN.has(node.localName)) {
        const name = node instanceof HTMLCanvasElement ? "img" : node.localName;
        part = startTag(node, name, shown);
        if (!VOID.has(name)) {
          const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
          const children = slotted.length ? slotted : (node.shadowRoot ?? node).childNodes;
          stack.push(`</${name}>`);
          for (let index = children.length; index--; ) stack.push(children[index]);
        }
      }
      room -= part.length;
      if (room >= 0) parts.push(part);
    }
    return { html: parts.join(""), whole: !stack.length && room >= 0 };
  }

  function rememberPictures(all) {
    for (const element of all) {
      const key = element.localName === "img" ? element.src : element.style?.backgroundImage;
      if (key && !passed.has(key)) {
        const shown = new Set();
        const link = closest(element, (other) => other.localName === "a");
        passed.set(key, { html: serialise(link ?? element, shown, 1 << 18).html, shown });
      }
    }
  }

  // A menu's "18+" or a footer's "Cookie policy" says nothing about a button elsewhere on the page.
  function ownWords(box) {
    const frills = box === document.body ? [...box.querySelectorAll("nav, footer")].slice(0, 10) : [];
    return frills.reduce((text, frill) => text.replace(words(frill), ""), words(box)).slice(0, SHORT_PAGE);
  }

  function describe(element, shortPage) {
    const isOverlay = (other) =>
      other.matches("dialog, [role*=dialog], [aria-modal=true]") || getComputedStyle(other).position === "fixed";
    const label = words(element.labels?.[0] ?? element) || element.value || element.ariaLabel ||
      element.alt || element.querySelector("img")?.alt || "";
    const overlay = closest(element, isOverlay);
    const near = closest(element, (other) => other.textContent.trim().length > label.length + 40);
    const box = overlay ?? (shortPage ? document.body : near) ?? element;
    const fields = (element.form ?? element.closest("form") ?? overlay ?? near ?? box).querySelectorAll(FIELDS);
    const secret = (field) => field.matches("[type=password], [autocomplete^=cc-]");
    return {
      label: String(label).slice(0, 200),
      box,
      prominent: Boolean(overlay) || shortPage,
      asks: [...fields].some((field) => isVisible(field) || (element.form && secret(field))),
      target: String((element.localName === "a" ? element.href : element.form?.getAttribute("action")) ?? ""),
    };
  }

  function isControl(element) {
    if (element.textContent.length > 200 || element.disabled || element.checked || pressed.has(element)) return false;
    if (element.matches(CONTROLS)) return isVisible(element.labels?.[0] ?? element);
    const parent = parentOf(element);
    const points = (other) => getComputedStyle(other).cursor === "pointer";
    const named = element.matches("[class*=btn i], [class*=button i], [id*=enter i], [id*=accept i], [id*=yes i]");
    const alone = !element.querySelector(CONTROLS) && !parent?.closest(CONTROLS);
    return alone && (named || (parent && points(element) && !points(parent))) && isVisible(element);
  }

  return {
    // Watches for a moment after the next drawing, and says whether the page is still at work.
    async isBusy() {
      let changed = false;
      const observer = new MutationObserver(() => (changed = true));
      observer.observe(document, { subtree: true, childList: true, attributeFilter: ["src", "srcset"] });
      await new Promise((resolve) => {
        requestAnimationFrame(() => setTimeout(resolve, QUIET_MS));
        setTimeout(resolve, NEVER_DRAWN_MS); // as when a script in the head has tried to leave
      });
      observer.disconnect();
      const timers = !dispatchEvent(new Event("pixsieve-timers", { cancelable: true }));
      return changed || timers || document.readyState === "loading";
    },

    controls() {
      if (Math.min(innerWidth, innerHeight) < MIN_SIDE || !document.body) return { controls: [], boxes: [] };
      const shortPage = words(document.body).length < SHORT_PAGE;
      const found = elements().filter(isControl);
      // Overlays stand at the start of a page or at its end. A checkbox comes before the button that needs it.
      if (found.length > MAX_CONTROLS) found.splice(MAX_CONTROLS / 2, found.length - MAX_CONTROLS);
      controls = found.sort((a, b) => (b.type === "checkbox") - (a.type === "checkbox"));
      const described = controls.map((element) => describe(element, shortPage));
      const boxes = [...new Set(described.map(({ box }) => box))];
      return {
        controls: described.map((control) => ({ ...control, box: boxes.indexOf(control.box) })),
        boxes: boxes.map(ownWords),
      };
    },

    press(index) {
      pressed.add(controls[index]);
      if (controls[index].target === "_blank") controls[index].target = "_self";
      controls[index].click();
    },

    // One screen further, in the page and in any large box that scrolls by itself.
    scroll() {
      const all = elements();
      rememberPictures(all);
      const scrolls = (element) =>
        element.clientHeight >= 200 &&
        element.scrollHeight > element.clientHeight &&
        /auto|scroll/.test(getComputedStyle(element).overflowY);
      let moved = false;
      for (const box of new Set([document.scrollingElement ?? document.documentElement, ...all.filter(scrolls)])) {
        const before = box.scrollTop;
        box.scrollBy({ top: box.clientHeight, behavior: "instant" });
        moved ||= box.scrollTop !== before;
      }
      // The window is taller than most, so a list that waits for a scroll may fit in it.
      if (!moved) document.dispatchEvent(new Event("scroll", { bubbles: true }));
      return { moved, pictures: passed.size };
    },

    go(hash) {
      location.hash = hash;
    },

    snapshot(room) {
      if (Math.min(innerWidth, innerHeight) < MIN_SIDE || !document.documentElement) return null;
      const shown = new Set();
      let { html, whole } = serialise(document.documentElement, shown, room);
      for (const picture of passed.values()) {
        const gone = [...picture.shown].some((url) => url && !shown.has(url));
        if (gone && html.length + picture.html.length < room) html += picture.html;
        for (const url of picture.shown) shown.add(url);
      }
      passed.clear();
      const here = location.href.split("#")[0];
      const links = elements().filter((element) => element instanceof HTMLAnchorElement);
      return {
        html: `<base href="${escape(document.baseURI)}">${html}`.toWellFormed(),
        whole,
        shown: [...shown].filter((url) => url?.startsWith("http")),
        hashes: links.filter(({ href, hash }) => /^#[!/]./.test(hash) && href === here + hash).map(({ hash }) => hash),
      };
    },
  };
})();
