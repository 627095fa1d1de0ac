// Themes, keys, charts and live updates. Pages are made on the server; apart from charts, they work without this.
"use strict";
(() => {
  const POLL_MS = 1000;
  const SETTLE_MS = 700;
  const root = document.documentElement;
  const darkSystem = matchMedia("(prefers-color-scheme: dark)");
  const all = (selector) => [...document.querySelectorAll(selector)];

  function storedTheme(theme) {
    try {
      if (theme) localStorage.setItem("theme", theme);
      return localStorage.getItem("theme");
    } catch {
      return null; // a mail client's preview has no storage
    }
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

  function drawCharts() {
    for (const chart of window.Plotly ? all(".chart").filter((each) => !each.closest("details:not([open])")) : []) {
      const { data, layout } = figureOf(chart);
      const fresh = !chart.data;
      chart.style.height = `${layout.height}px`;
      Plotly.react(chart, data, layout, { displayModeBar: false, responsive: true, showTips: false });
      if (fresh) followPointer(chart);
    }
  }

  function followPointer(chart) {
    const reset = Object.assign(document.createElement("button"), { textContent: "Reset zoom", hidden: true });
    reset.className = "reset";
    chart.before(reset);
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
    if (event.target.closest("a, button, summary") || String(getSelection())) return;
    event.target.closest("[data-row]")?.querySelector("a")?.click();
  }

  // Replaces each part marked `data-live` that the server now renders differently, and leaves the rest as it is.
  // False if one had to wait for someone who is typing in it.
  function update(page, served) {
    let whole = true;
    for (const fresh of page.querySelectorAll("[data-live]")) {
      const part = document.getElementById(fresh.id);
      if (!part || served.get(fresh.id) === fresh.innerHTML) continue;
      const focused = part.contains(document.activeElement) ? document.activeElement : null;
      if (focused?.matches("[type=search]")) {
        whole = false;
        continue;
      }
      served.set(fresh.id, fresh.innerHTML);
      part.replaceChildren(...fresh.childNodes);
      [...part.querySelectorAll("a")].find((link) => focused && link.href === focused.href)?.focus();
      for (const form of part.querySelectorAll("form[method=post]")) {
        form.inert = true; // a click that was meant for the last question must not answer this one
        setTimeout(() => (form.inert = false), SETTLE_MS);
      }
    }
    return whole;
  }

  async function watch({ dataset }, served) {
    for (let spent = 0; ; ) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS + 2 * spent)); // leave the machine to the run
      if (document.hidden) continue;
      const began = performance.now();
      let answered = false;
      try {
        const reply = await fetch(dataset.url);
        answered = reply.ok;
        if (answered && (await reply.text()) !== dataset.stamp) {
          const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
          const stamp = page.getElementById("watch").dataset.stamp;
          if (update(page, served)) dataset.stamp = stamp;
          drawCharts();
        }
      } catch {
        answered = false;
      }
      document.getElementById("offline").hidden = answered;
      spent = performance.now() - began;
    }
  }

  if (storedTheme()) root.dataset.theme = storedTheme();
  addEventListener("DOMContentLoaded", () => {
    const served = new Map(all("[data-live]").map((part) => [part.id, part.innerHTML]));
    const watched = document.getElementById("watch");
    document.getElementById("theme").onclick = switchTheme;
    darkSystem.addEventListener("change", drawCharts);
    document.addEventListener("keydown", onKey);
    document.addEventListener("click", onClick);
    document.addEventListener("toggle", ({ target }) => target.querySelector(".chart") && drawCharts(), true);
    drawCharts();
    if (watched) watch(watched, served);
  });
})();
