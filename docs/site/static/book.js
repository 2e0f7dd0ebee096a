// Sliders, and figures that enlarge. Without this script each figure is a still picture and a link.
(() => {
  const library = new URL("plotly.min.js", document.currentScript.src);

  function draw(box) {
    const figure = JSON.parse(box.querySelector("script").textContent);
    const plot = document.createElement("div");
    plot.setAttribute("aria-label", box.querySelector("img").alt);
    box.replaceChildren(plot);
    Plotly.newPlot(plot, figure.data, { ...figure.layout, dragmode: false }, { ...figure.config, responsive: true });
  }

  function enlarge(event) {
    const image = event.target.closest("article img");
    if (!image || (image.closest("a") && !image.closest("a.enlarge"))) return;
    event.preventDefault();
    const dialog = Object.assign(document.createElement("dialog"), { className: "enlarged" });
    dialog.append(Object.assign(new Image(), { src: image.src, alt: image.alt }));
    dialog.onclick = dialog.onclose = () => dialog.remove();
    document.body.append(dialog);
    dialog.showModal();
  }

  addEventListener("DOMContentLoaded", () => {
    document.addEventListener("click", enlarge);
    const boxes = document.querySelectorAll(".explorer");
    if (!boxes.length) return;
    const onload = () => boxes.forEach(draw);
    document.head.append(Object.assign(document.createElement("script"), { src: library, onload }));
  });
})();
