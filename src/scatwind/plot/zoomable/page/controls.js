// The switches, and the legend that follows them.

const form = document.querySelector("form");

function addPassSwitches() {
  const checkbox = () => element("input", { type: "checkbox", checked: true });
  for (const platform of new Set(content.passes.map((pass) => pass.platform))) {
    const own = content.passes.filter((pass) => pass.platform === platform), all = checkbox();
    all.onchange = () => own.forEach((pass) => (pass.box.checked = all.checked));
    byId("passes").append(element("label", {}, all, platform));
    for (const pass of own) {
      pass.box = checkbox();
      pass.box.onchange = () => {
        all.checked = own.every(({ box }) => box.checked);
        all.indeterminate = !all.checked && own.some(({ box }) => box.checked);
      };
      byId("passes").append(element("label", { className: "pass" }, pass.box, pass.name));
    }
  }
}

function setUpControls() {
  const { layer, aliases, barbs } = form.elements;
  for (const [name, { title }] of Object.entries(content.layers)) layer.add(new Option(title, name));
  for (const name of ["layer", "units", "projection"]) form.elements[name].value = content.start[name];
  for (const box of form.querySelectorAll("[data-needs]")) {
    box.parentElement.hidden = !content.passes.some(({ columns }) => columns[box.dataset.needs]);
  }
  aliases.checked = layer.value === "aliases";
  barbs.checked = !aliases.checked;
  addPassSwitches();
}

function readChoice() {
  const named = [...form.elements].filter(({ name }) => name);
  return Object.fromEntries(named.map((it) => [it.name, it.type === "checkbox" ? it.checked : it.value]));
}

function colourBar({ colours, ticks, low, top, label }) {
  const stops = colours.map((colour, i) => `${colour} ${(100 * i) / colours.length}% ${(100 * (i + 1)) / colours.length}%`);
  const marks = ticks.map((tick) => element("span", { style: `left: ${(100 * (tick - low)) / (top - low)}%` }, tick));
  return [
    element("div", { className: "bar", style: `background: linear-gradient(to right, ${stops})` }),
    element("div", { className: "ticks" }, ...marks),
    label,
  ];
}

/** The keys are those of the whole page, so that the legend keeps its size while the map moves. */
function showLegend(choice) {
  const layer = content.layers[choice.layer], { doubt, rejected, forecast } = content.colours;
  const stripes = (colour) => `repeating-linear-gradient(-45deg, ${colour} 0 1.5px, white 1.5px 4px)`;
  const shown = coloursShown(choice);
  const gaps = [...new Set(content.gapsSeen.filter(([, trust, wind]) => !(wind && shown[trust])).map(([gap]) => gap))];
  const striped = (level) => layer.hides === "rejected" && content.gapsSeen.some(([, trust]) => trust === level);
  const keys = [
    ...(layer.classes ?? (choice.gaps ? gaps.map((gap) => content.gaps[gap]) : [])),
    choice.doubtful && striped(DOUBTFUL) && { label: "doubtful direction", colour: stripes(doubt) },
    choice.rejected && striped(REJECTED) && { label: "rejected", colour: stripes(rejected) },
    choice.forecast && { label: "forecast", colour: forecast },
    choice.aliases && { label: "sticks: aliases, downwind; longer is likelier" },
    choice.barbs && { label: "zoom in for barbs: half 5 knots, full 10, pennant 50" },
  ].filter(Boolean);
  const swatch = (colour) => (colour ? element("i", { style: `background: ${colour}` }) : "");
  byId("keys").replaceChildren(...keys.map(({ label, colour }) => element("span", {}, swatch(colour), label)));
  byId("scale").hidden = !layer.scales;
  byId("scale").replaceChildren(...(layer.scales ? colourBar(layer.scales[choice.units]) : []));
}
