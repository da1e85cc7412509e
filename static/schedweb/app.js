// What the pages add to plain HTML: live updates, menus, shortcuts and the theme.
(() => {
  const one = (selector) => document.querySelector(selector);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const on = (name, listener) => document.addEventListener(name, listener);

  // Live pages

  const isPoll = (event) => (event.detail.requestConfig ?? event.detail).elt?.id === "page";
  let isLeaving = false; // a refresh would give a form that was just sent a new key
  on("submit", (event) => (isLeaving = event.target.method === "post" && !event.defaultPrevented));
  addEventListener("pageshow", () => (isLeaving = false));
  // A refresh would lose a selection, an open menu, or what was typed and not yet sent.
  const isInUse = () =>
    isLeaving ||
    (!getSelection().isCollapsed && one("#page").contains(getSelection().anchorNode)) ||
    one(`#page :is(.menu[open], ${openSelect}, :active, .htmx-request, time-chart:is(:hover, :focus))`) !== null ||
    all("#page input").some((input) => input.value.trim() !== sentValue(input).trim());
  const openSelect = CSS.supports("selector(:open)") ? "select:open" : "select:focus";
  const sentValue = (input) =>
    input.matches(".toolbar :is([type=search], [type=datetime-local])")
      ? (new URLSearchParams(location.search).get(input.name) ?? "")
      : input.defaultValue;
  const focusable = () => all("#page :is(a, button, input, select, summary, [tabindex])");
  const signature = (element) => element.getAttribute("href") ?? element.ariaLabel ?? element.textContent;
  let place = null; // what was focused, unfolded and scrolled before a refresh

  on("htmx:configRequest", (event) => {
    event.detail.headers["X-CSRFToken"] = document.body.dataset.csrf;
    if (isPoll(event)) event.detail.headers["Schedweb-Seen"] = one("#page").dataset.stamp;
  });
  on("htmx:beforeRequest", (event) => {
    if (isPoll(event) && (document.hidden || isInUse())) event.preventDefault();
  });
  on("htmx:beforeSend", ({ detail }) => {
    // Without hx-sync, only leaving the page cuts a request short, and that is no error to log.
    if (!detail.elt.matches("[hx-sync*=replace]")) detail.xhr.onabort = null;
  });
  on("htmx:beforeSwap", (event) => {
    const { xhr, requestConfig } = event.detail;
    const isLiveOrTable = isPoll(event) || requestConfig.elt.closest(".listing");
    const answered = new URL(xhr.responseURL);
    const isSignedOut = answered.pathname === document.body.dataset.signIn;
    if (isLiveOrTable ? isSignedOut || xhr.status === 404 : isSignedOut && requestConfig.elt.id === "search") {
      event.preventDefault(); // the sign-in has expired, or the subject has gone
      location.reload();
    } else if (isPoll(event) && (isInUse() || answered.search !== location.search)) {
      event.detail.shouldSwap = false;
    } else if (isPoll(event)) {
      const focused = one("#page :focus");
      place = {
        focused: focused && signature(focused),
        twin: focused && focusable().filter((each) => signature(each) === signature(focused)).indexOf(focused),
        open: all("#page details[id][open]").map((details) => details.id),
        scrolled: all("#page .scroll").map((region) => region.scrollLeft),
      };
    }
  });
  on("htmx:afterSwap", () => {
    if (!place) return;
    for (const id of place.open) document.getElementById(id)?.setAttribute("open", "");
    all("#page .scroll").forEach((region, at) => (region.scrollLeft = place.scrolled[at] ?? 0));
    const twins = focusable().filter((each) => signature(each) === place.focused);
    if (document.activeElement === document.body) twins[place.twin]?.focus({ preventScroll: true });
    place = null;
  });
  on("htmx:sendError", () => (one("#offline").hidden = false));
  on("htmx:afterOnLoad", (event) => (one("#offline").hidden = event.detail.xhr.status < 500));

  // Menus, shortcuts and small conveniences

  on("click", (event) => {
    for (const menu of all(".menu[open]")) menu.open = menu.contains(event.target);
    const copier = event.target.closest("[data-copy]");
    if (copier) {
      const text = document.getElementById(copier.dataset.copy);
      getSelection().selectAllChildren(text);
      navigator.clipboard?.writeText(text.textContent).then(() => (copier.textContent = "Copied"));
    }
  });

  let previousKey = "";
  on("keydown", (event) => {
    const menu = one(".menu[open]");
    if (event.key === "Escape" && menu) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
    const isTyping = event.target.closest("input, select, textarea, [contenteditable]");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "/" && one("#search")) {
      event.preventDefault();
      one("#search").focus();
    } else if (previousKey === "g") {
      all("nav [data-key]").find((link) => link.dataset.key === event.key)?.click();
    }
    previousKey = event.key;
  });

  // The arrow keys walk from the search box through what it found.
  one("#search")?.form.addEventListener("keydown", (event) => {
    const stops = [one("#search"), ...all("#suggestions .results > a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") document.activeElement.blur();
    if (!step) return;
    event.preventDefault();
    stops[stops.indexOf(document.activeElement) + step]?.focus();
  });

  on("change", (event) => event.target.closest("[data-submit-on-change]")?.requestSubmit());

  // An inventory is a file, chosen or dropped, or else text: whichever was given last.
  const inventory = one("#inventory");
  if (inventory) {
    const { file, text } = inventory.elements;
    file.addEventListener("input", () => (text.value = ""));
    text.addEventListener("input", () => (file.value = ""));
    // A browser will not send a file that has changed on disk, and reports that as a network error.
    inventory.addEventListener("htmx:confirm", (event) => {
      const [chosen] = file.files;
      if (!chosen) return;
      event.preventDefault();
      chosen.arrayBuffer().then(
        () => event.detail.issueRequest(true),
        () => {
          file.value = ""; // or choosing the same file again would count as no change
          one("#preview").replaceChildren(one("#file-changed").content.cloneNode(true));
        },
      );
    });
    // Choosing the same file again fires this, and not "change".
    file.addEventListener("cancel", () => file.files.length && file.dispatchEvent(new Event("change")));
    on("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
    on("drop", (event) => {
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      file.files = event.dataTransfer.files;
      for (const name of ["input", "change"]) file.dispatchEvent(new Event(name));
    });
  }

  const theme = one("#theme");
  if (theme) {
    theme.value = document.documentElement.dataset.theme;
    theme.addEventListener("change", () => {
      document.documentElement.dataset.theme = theme.value;
      localStorage.setItem("schedweb-theme", theme.value);
    });
  }

  // On a phone the navigation and the tabs are strips, which should show where one is.
  const showCurrent = () => {
    for (const link of all("nav [aria-current=page]")) {
      link.parentElement.scrollLeft = link.offsetLeft - innerWidth / 3;
    }
  };
  showCurrent();
  matchMedia("(max-width: 760px)").addEventListener("change", showCurrent);
  on("htmx:afterSwap", (event) => event.target.id === "page" && showCurrent());
})();
