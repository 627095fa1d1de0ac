// Themes, keys, charts, drafts and live updates. Pages are made on the server; apart from charts, they work without this.
"use strict";
(() => {
  const POLL_MS = 1000;
  const SETTLE_MS = 700;
  const STAMP_TIMEOUT_MS = 15000;
  const root = document.documentElement;
  const darkSystem = matchMedia("(prefers-color-scheme: dark)");
  const all = (selector) => [...document.querySelectorAll(selector)];

  // Runs `action` on the browser's storage, which a mail client's preview lacks.
  function withStorage(action) {
    try {
      return action();
    } catch {
      return null;
    }
  }

  function storedTheme(theme) {
    if (theme) withStorage(() => localStorage.setItem("theme", theme));
    return withStorage(() => localStorage.getItem("theme"));
  }

  function switchTheme() {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : darkSystem.matches;
    storedTheme((root.dataset.theme = dark ? "light" : "dark"));
    drawCharts();
  }

  // A figure names its colours as CSS variables, which plotly cannot read.
  function figureOf(chart) {
    const probe = document.body.appendChild(document.createElement("i"));
    const figure = JSON.parse(document.getElementById(chart.id.replace("chart", "figure")).textContent, (key, value) => {
      if (!key.endsWith("color") || typeof value !== "string" || !value.startsWith("--")) return value;
      probe.style.color = `var(${value})`;
      return getComputedStyle(probe).color;
    });
    probe.remove();
    figure.layout.font.family = getComputedStyle(chart).fontFamily;
    figure.layout.uirevision = "kept"; // the zoom outlives an update
    return figure;
  }

  // Plotly is large, so it is fetched only once a page has a chart. A standalone report has it inline.
  function loadPlotly() {
    const src = document.querySelector("[data-plotly]")?.dataset.plotly;
    if (!src || document.getElementById("plotly")) return;
    document.head.append(Object.assign(document.createElement("script"), { id: "plotly", src, onload: drawCharts }));
  }

  function drawCharts() {
    loadPlotly();
    for (const chart of window.Plotly ? all(".chart").filter((each) => !each.closest("details:not([open])")) : []) {
      const { data, layout } = figureOf(chart);
      const fresh = !chart.data;
      chart.style.height = `${layout.height}px`;
      Plotly.react(chart, data, layout, { displayModeBar: false, responsive: true, showTips: false });
      if (fresh) followPointer(chart);
    }
  }

  function followPointer(chart) {
    const reset = document.getElementById(chart.id.replace("chart", "reset"));
    reset.onclick = async () => {
      await Plotly.relayout(chart, { "xaxis.range": figureOf(chart).layout.xaxis.range });
      reset.hidden = true;
    };
    chart.on("plotly_relayout", (change) => "xaxis.range[0]" in change && (reset.hidden = false));
    if (!chart.dataset.ticks) return;
    chart.on("plotly_click", ({ points }) => {
      const target = new URL(chart.dataset.ticks, location.href);
      target.searchParams.set("tick", Math.max(Math.round(points[0].x), 1));
      location.assign(target);
    });
  }

  function onKey(event) {
    const altGraph = event.getModifierState?.("AltGraph"); // which many keyboards need for brackets
    if (event.metaKey || (!altGraph && event.ctrlKey) || (event.altKey && /^\w$/.test(event.key))) return;
    if (event.target.closest("input, textarea, select")) return event.key === "Escape" && event.target.blur();
    const target = all("[data-key]").find((each) => each.dataset.key === event.key);
    if (!target) return;
    event.preventDefault();
    target.matches("input, textarea") ? target.focus() : target.click();
  }

  function onClick(event) {
    const question = event.target.closest("[data-confirm]")?.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
    if (event.target.closest("a, button, summary, label") || String(getSelection())) return;
    event.target.closest("[data-row]")?.querySelector("a")?.click();
  }

  const typedFields = (form) => [...form.querySelectorAll("textarea, input:not([type=hidden], [type=checkbox])")];
  const draftKey = (form) => `draft ${form.dataset.draft}`;
  const storedDraft = (key) => withStorage(() => JSON.parse(localStorage.getItem(key))) ?? {};
  let sentForm = null;

  // What is typed in a form marked `data-draft` is stored until the server has taken it. Consent never is.
  function saveDraft({ target: field, target: { form } }) {
    if (!form?.dataset.draft || !typedFields(form).includes(field)) return;
    const draft = JSON.stringify({ ...storedDraft(draftKey(form)), [field.name]: field.value });
    withStorage(() => localStorage.setItem(draftKey(form), draft));
  }

  // A field whose value has been set, even to what it was, keeps it through an update.
  function restoreDraft(form) {
    const draft = storedDraft(draftKey(form));
    for (const field of typedFields(form)) {
      const served = field.value;
      field.value = draft[field.name] ?? served;
      if (field.value !== served) field.closest("details")?.setAttribute("open", "");
    }
  }

  function rememberSent({ target: form }) {
    sentForm = form;
    if (form.dataset.draft) withStorage(() => sessionStorage.setItem("sent", draftKey(form)));
  }

  // The server reports on a form in the address of the next page. A reload must not report it again.
  function acknowledge() {
    const address = new URL(location.href);
    if (!["noted", "recorded", "overruled"].includes(address.searchParams.get("said"))) return;
    const sent = withStorage(() => sessionStorage.getItem("sent"));
    const unsent = Object.entries(storedDraft(sent)).filter(([, text]) => text);
    if (address.searchParams.get("said") === "overruled" && unsent.length) showOvertaken(null, unsent);
    withStorage(() => localStorage.removeItem(sent));
    for (const name of ["said", "about"]) address.searchParams.delete(name);
    history.replaceState(null, "", address);
  }

  // Says `why` a form has gone, and shows what was typed in it: pairs of a field's name and its text.
  function showOvertaken(why, unsent) {
    document.getElementById("overtaken").hidden = false;
    for (const line of all("#overtaken [data-why]")) line.hidden = line.dataset.why !== why;
    holdAnswers();
    return unsent.map(([name, value]) => {
      const label = document.getElementById("unsent").appendChild(document.createElement("label"));
      label.textContent = `Not recorded: your ${name.startsWith("edit.") ? `edit of ${name.slice(5)}` : "text"}`;
      return label.appendChild(Object.assign(document.createElement("textarea"), { value, rows: 2 }));
    });
  }

  // An update has removed this form. Typing goes on in a copy of the `focused` field, where no key is a shortcut.
  function reportGone(form, focused) {
    const draft = storedDraft(draftKey(form));
    const isTyped = (field) => field.value && (field.name in draft || field.value !== field.defaultValue);
    const fields = typedFields(form).filter((field) => field === focused || isTyped(field));
    if (!fields.length && !form.matches(".question")) return;
    const sameRun = form.dataset.draft.startsWith(`${document.getElementById("overtaken").dataset.run}/`);
    const copies = showOvertaken(sameRun ? "answered" : "replaced", fields.map((field) => [field.name, field.value]));
    copies[fields.indexOf(focused)]?.focus();
  }

  // No question can be answered until the reader has dismissed the news that the last one has gone.
  function holdAnswers() {
    for (const button of all("button[name=answer]")) button.disabled = !document.getElementById("overtaken").hidden;
  }

  function dismissOvertaken() {
    document.getElementById("overtaken").hidden = true;
    document.getElementById("unsent").replaceChildren();
    holdAnswers();
    all("form.question").forEach(settle);
  }

  // A form that has just come under the pointer ignores it for a moment, such as the second of two clicks.
  function settle(form) {
    form.inert = true;
    setTimeout(() => (form.inert = false), SETTLE_MS);
  }

  // The attributes that the reader or this script sets, and that an update leaves alone.
  const OWN_ATTRIBUTES = {
    details: ["open"],
    form: ["inert"],
    "button[name=answer]": ["disabled"],
    ".chart": ["class", "style"],
    ".reset, #overtaken": ["hidden"],
  };

  // Elements with one identity are the same part of the page, in their order. A form for another question, or
  // for another run, is another part, so nothing that was typed or ticked carries over to it.
  function identity(element) {
    const name = element.dataset.draft || element.id || element.getAttribute("name") || element.classList[0];
    return `${element.tagName} ${element.tagName === "OPTION" ? element.value : name}`;
  }

  // Makes `part` read like `fresh` in place, so that focus, typed text, scrolling and zoom outlive the update.
  function morph(part, fresh) {
    if (part.isEqualNode(fresh)) return;
    const own = Object.entries(OWN_ATTRIBUTES).flatMap(([selector, names]) => (part.matches(selector) ? names : []));
    for (const name of new Set([...part.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (own.includes(name) || value === part.getAttribute(name)) continue;
      value === null ? part.removeAttribute(name) : part.setAttribute(name, value);
    }
    if (!part.matches(".chart, #overtaken")) morphChildren(part, fresh);
  }

  function morphChildren(part, fresh) {
    const unmatched = new Map();
    for (const child of [...part.children].reverse()) {
      (unmatched.get(identity(child)) ?? unmatched.set(identity(child), []).get(identity(child))).push(child);
    }
    const matches = new Map([...fresh.children].map((child) => [child, unmatched.get(identity(child))?.pop()]));
    for (const gone of [...unmatched.values()].flat()) gone.remove();
    let next = part.firstChild;
    const advance = () => [next, (next = next.nextSibling)][0];
    for (const child of [...fresh.childNodes]) {
      const match = matches.get(child);
      if (match) {
        while (next && !(next instanceof Element)) advance().remove();
        match === next ? advance() : part.insertBefore(match, next);
        morph(match, child);
      } else if (child instanceof Text && next instanceof Text) {
        if (next.data !== child.data) next.data = child.data;
        advance();
      } else part.insertBefore(child, next);
    }
    while (next) advance().remove();
  }

  function update(page) {
    const known = new Set(all("form[method=post]"));
    const focused = document.activeElement;
    for (const id of ["main", "crumbs"]) morph(document.getElementById(id), page.getElementById(id));
    for (const form of all("form[method=post]").filter((each) => !known.has(each))) {
      if (form.dataset.draft) restoreDraft(form);
      settle(form);
    }
    for (const form of known) if (form.dataset.draft && !form.isConnected && form !== sentForm) reportGone(form, focused);
    holdAnswers();
    drawCharts();
  }

  // Fetches the page again if its stamp has changed. Returns whether the page is now current.
  async function refresh() {
    const { url, stamp, source } = document.getElementById("watch").dataset;
    const reply = await fetch(url, { signal: AbortSignal.timeout(STAMP_TIMEOUT_MS) });
    if (!reply.ok || (await reply.text()) === stamp) return reply.ok;
    const again = await fetch(source, { headers: { "Tickgraph-Refresh": "1" } });
    if (again.redirected) location.replace(again.url);
    else if (again.ok) update(new DOMParser().parseFromString(await again.text(), "text/html"));
    return again.ok;
  }

  async function watch() {
    for (let spent = 0, current = true; ; ) {
      const scoring = current && !document.hidden && !document.getElementById("watch").dataset.stamp;
      await new Promise((resolve) => setTimeout(resolve, scoring ? 0 : POLL_MS + 2 * spent)); // leave the machine to the run
      if (document.hidden) continue;
      const began = performance.now();
      current = await refresh().catch(() => false);
      document.getElementById("offline").hidden = current;
      spent = performance.now() - began;
    }
  }

  if (storedTheme()) root.dataset.theme = storedTheme();
  darkSystem.addEventListener("change", drawCharts);
  document.addEventListener("keydown", onKey);
  document.addEventListener("click", onClick);
  document.addEventListener("input", saveDraft);
  document.addEventListener("submit", rememberSent);
  addEventListener("pageshow", () => (sentForm = null));
  document.addEventListener("toggle", ({ target }) => target.querySelector(".chart") && drawCharts(), true);
  addEventListener("DOMContentLoaded", () => {
    document.getElementById("theme").onclick = switchTheme;
    document.getElementById("dismiss")?.addEventListener("click", dismissOvertaken);
    if (document.querySelector("[data-stale]")) all("form.question").forEach(settle);
    acknowledge();
    all("form[data-draft]").forEach(restoreDraft);
    drawCharts();
    if (document.getElementById("watch")) watch();
  });
})();
