function download(blob, fileName) {
  const address = URL.createObjectURL(blob);
  element("a", { href: address, download: fileName }).click();
  // Some browsers read it only once the user has chosen where to save.
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

// The picture as it is shown, as a file that needs none of the page's styles.
function svgFile(picture, description) {
  const copy = picture.cloneNode(true), { x, y, width, height } = picture.viewBox.baseVal;
  for (const node of copy.querySelectorAll(".off, .reach")) node.remove();
  for (const node of copy.querySelectorAll(".dim")) node.setAttribute("opacity", 0.12);
  for (const node of [copy, ...copy.querySelectorAll("g")]) {
    for (const attribute of ["style", "role", "tabindex", "aria-pressed"]) node.removeAttribute(attribute);
  }
  copy.prepend(element("desc", {}, description), element("rect", { x: x - 1, y: y - 1, width: width + 2, height: height + 2, fill: "#fff" }));
  return new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" });
}

async function pngFile(picture, description) {
  // 300 dots an inch. The picture is measured in points.
  const scale = 300 / 72, { width, height } = picture.viewBox.baseVal;
  const image = element("img", { src: URL.createObjectURL(svgFile(picture, description)) });
  await image.decode();
  const canvas = element("canvas", { width: Math.round(scale * width), height: Math.round(scale * height) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
}

// The lines were written by the library, so they have every digit and no cell is a formula.
const csvFile = (links) => new Blob([data.csvHeader, ...links.map((link) => link.csv)], { type: "text/csv" });
