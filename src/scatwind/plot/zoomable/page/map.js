// Bokeh pans and zooms. When it comes to rest, this draws what is in view, and a little beyond.

const REST_MS = 60, BEYOND_PX = 100, TAP_PX = 8, ZOOM_STEP = 2;
const FINEST_PIXEL = 0.05 / content.earthKm;
const ALWAYS_NEEDED = ["lat", "lon", ...SIDES, "speed", "direction", "trust", "gap"];

const holder = byId("map");
setUpControls();
showLegend(readChoice());
await Bokeh.embed.embed_item(content.plot, holder);
const model = (name) => Bokeh.documents[0].get_model_by_name(name);
const { x_range: across, y_range: up } = model("plot");

let projection = projections[content.start.projection];
let size = [holder.clientWidth, holder.clientHeight];
let raster, timer, drawings = 0, pointings = 0;

const view = () => new Frame(projection, across.start, up.start, (across.end - across.start) / size[0], ...size);

function moveTo([x, y], wanted) {
  const coarsest = (2.2 * projection.reach) / Math.min(...size);
  const pixel = Math.max(FINEST_PIXEL, Math.min(wanted, coarsest));
  [[across, x, size[0]], [up, y, size[1]]].forEach(([range, middle, pixels]) =>
    range.setv({
      start: middle - (pixel * pixels) / 2,
      end: middle + (pixel * pixels) / 2,
      min_interval: FINEST_PIXEL * pixels,
      max_interval: coarsest * pixels,
    }),
  );
}

function frameAll(lats, lons) {
  const [[left, right], [bottom, top]] = [projection.x, projection.y].map((coordinate) => {
    const values = lats.map((lat, i) => coordinate(lat, lons[i]));
    return [Math.min(...values), Math.max(...values)];
  });
  moveTo([(left + right) / 2, (bottom + top) / 2], Math.max((right - left) / size[0], (top - bottom) / size[1]));
}

function goHome() {
  projection = projections[(form.elements.projection.value = content.start.projection)];
  frameAll(content.start.lat, content.start.lon);
}

/** A close view keeps its place if the new projection suits it. Otherwise the whole cap or world is shown. */
function changeProjection(name) {
  const old = view(), [lat, lon] = projection.place(...old.middle), pole = { world: 0, north: 1, south: -1 }[name];
  projection = projections[name];
  if (old.kmPerPixel * Math.min(...size) < 4000 && (pole ? pole * lat > 30 : Math.abs(lat) < 83)) {
    const middle = [projection.x(lat, lon), projection.y(lat, lon)];
    moveTo(middle, (old.kmPerPixel * projection.scale(...middle)) / content.earthKm);
  } else if (pole) {
    frameAll(Array(4).fill(50 * pole), [0, 90, 180, 270].map((turn) => content.start.centre + turn));
  } else {
    frameAll([-70, 75], [-180, 180].map((turn) => content.start.centre + turn));
  }
}

async function draw(turn) {
  const choice = readChoice(), seen = view(), frame = seen.widened(BEYOND_PX);
  const passes = content.passes.filter(({ box }) => box.checked);
  const needed = [...ALWAYS_NEEDED, content.layers[choice.layer].column];
  if (choice.aliases) needed.push(...ALIAS_COLUMNS);
  if (choice.forecast) needed.push("model_speed", "model_direction");
  await Promise.all(passes.map((pass) => load(pass, needed)));
  const land = await drawLand(frame);
  if (turn !== drawings) return;
  passes.forEach((pass) => project(pass, projection));
  raster = new Raster(frame, passes, choice);
  const glyphs = { ...land, ...drawGraticule(frame, seen), cells: raster.glyph, strokes: drawStrokes(raster) };
  for (const [name, data] of Object.entries(glyphs)) model(name).data = data;
  byId("note").textContent = "These files hold no winds.";
  byId("note").hidden = content.passes.length > 0;
  document.body.setAttribute("aria-busy", false);
}

function drawAtRest() {
  document.body.setAttribute("aria-busy", true);
  clearTimeout(timer);
  timer = setTimeout(draw, REST_MS, ++drawings);
}

async function point({ clientX, clientY, pointerType }) {
  const turn = ++pointings, box = holder.getBoundingClientRect(), seen = view();
  const x = seen.left + (clientX - box.left) * seen.pixel, y = seen.top - (clientY - box.top) * seen.pixel;
  const found = raster?.frame.projection === projection && raster.cellAt(x, y, pointerType === "mouse" ? 1 : TAP_PX);
  if (found) await load(found.pass);
  if (turn !== pointings) return;
  const narrow = matchMedia("(max-width: 600px)").matches;
  showCard(found, readChoice(), (narrow || x < seen.middle[0]) && y < seen.middle[1]);
  const { pass, cell } = found || {};
  model("chosen").data = found ? { x: [nearestCopy(seen, pass.x[cell], x)], y: [pass.y[cell]] } : { x: [], y: [] };
}

for (const range of [across, up]) range.on_change([range.properties.start, range.properties.end], drawAtRest);
form.onchange = ({ target }) => {
  if (target.name === "projection") changeProjection(target.value);
  point({}); // at nothing: the card would be out of date
  showLegend(readChoice());
  drawAtRest();
};
byId("zoom-in").onclick = () => moveTo(view().middle, view().pixel / ZOOM_STEP);
byId("zoom-out").onclick = () => moveTo(view().middle, view().pixel * ZOOM_STEP);
byId("home").onclick = goHome;

let pressed;
const listen = (type, listener) => holder.addEventListener(type, listener, { capture: true });
listen("pointerdown", (event) => (pressed = event));
listen("pointermove", (event) => event.pointerType === "mouse" && !event.buttons && point(event));
listen("pointerup", (event) => {
  if (Math.hypot(event.clientX - pressed?.clientX, event.clientY - pressed?.clientY) < TAP_PX) point(event);
});
new ResizeObserver(() => {
  const { middle, pixel } = view();
  size = [holder.clientWidth, holder.clientHeight];
  moveTo(middle, pixel);
}).observe(holder);
goHome();
