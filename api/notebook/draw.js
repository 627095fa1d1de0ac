// Unpacks plotly.js, and draws each figure in the element before it.
"use strict";
(async () => {
  const packed = Uint8Array.from(atob(document.getElementById("plotly").textContent), (char) => char.charCodeAt(0));
  const source = new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip")));
  document.head.append(Object.assign(document.createElement("script"), { textContent: await source.text() }));
  for (const figure of document.querySelectorAll("script[type='application/json']")) {
    const { data, layout } = JSON.parse(figure.textContent);
    figure.previousElementSibling.style.height = `${layout.height}px`;
    Plotly.newPlot(figure.previousElementSibling, data, layout, { displayModeBar: false, responsive: true, showTips: false });
  }
})();
