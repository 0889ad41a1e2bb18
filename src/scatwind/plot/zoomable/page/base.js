// The land, the coast and the graticule of a frame.

const STEPS_DEG = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60];
const GRATICULE_PX = 110, LINE_POINTS = 120, LABEL_PX = [44, 18];

function ringsOf(coast, projection) {
  if (coast.projection === projection) return coast.rings;
  project(coast, projection);
  const { lat, lon, length, hole } = coast.values, [south, north] = projection.lats;
  // The date line and the South Pole cut through the polygons, and are no coast.
  const onCut = (i) => Math.abs(lon[i]) > 179.999 || lat[i] < -89.999;
  let start = 0;
  coast.rings = [];
  length.forEach((count, number) => {
    const ring = { x: [], y: [], coast: [], box: [Infinity, -Infinity, Infinity, -Infinity], hole: hole[number] };
    let inReach = false;
    for (let i = start; i < start + count; i++) {
      const x = coast.x[i], y = coast.y[i], [left, right, bottom, top] = ring.box;
      ring.x.push(x);
      ring.y.push(y);
      ring.coast.push(onCut(i) && onCut(i - 1) && onCut(i + 1) ? NaN : y);
      ring.box = [Math.min(left, x), Math.max(right, x), Math.min(bottom, y), Math.max(top, y)];
      inReach ||= lat[i] >= south && lat[i] <= north;
    }
    if (inReach) coast.rings.push(ring);
    start += count;
  });
  return coast.rings;
}

async function drawLand(frame) {
  const coast = content.coasts.find(({ fromKm }) => frame.kmPerPixel >= fromKm);
  await load(coast);
  const land = { xs: [], ys: [], colour: [] }, lines = [];
  for (const ring of ringsOf(coast, frame.projection)) {
    const [left, right, bottom, top] = ring.box;
    for (const shift of frame.shifts) {
      if (right + shift < frame.left || left + shift > frame.right || top < frame.bottom || bottom > frame.top) continue;
      land.xs.push(ring.x.map((x) => x + shift));
      land.ys.push(ring.y);
      land.colour.push(ring.hole ? content.colours.sea : content.colours.land);
      lines.push(ring.coast);
    }
  }
  // Close up, a pale line beneath the coast shows it on dark cells that reach over it.
  const line = { xs: land.xs, ys: lines };
  return { land, coast: line, shore: coast.fromKm ? { xs: [], ys: [] } : line };
}

/** West, east, south and north of a frame, in degrees. */
function boundsOf({ projection, left, right, bottom, top, middle }) {
  const nearest = (low, high) => Math.max(low, Math.min(0, high)), middleLon = projection.place(...middle)[1];
  const xs = [left, nearest(left, right), right], ys = [bottom, nearest(bottom, top), top];
  const places = xs.flatMap((x) => ys.map((y) => projection.place(x, y)));
  const lats = places.map(([lat]) => lat), [south, north] = projection.lats;
  let lons = places.map(([, lon]) => (projection.period ? lon : middleLon + wrapped(lon - middleLon)));
  if (!projection.period && xs[1] === 0 && ys[1] === 0) lons = [-180, 180];
  return [Math.min(...lons), Math.max(...lons), Math.max(south, Math.min(...lats)), Math.min(north, Math.max(...lats))];
}

/** Lines through `frame`, each labelled where it first comes into `view`. */
function drawGraticule(frame, view) {
  const { projection } = frame, [west, east, south, north] = boundsOf(frame);
  const graticule = { xs: [], ys: [] }, labels = { x: [], y: [], text: [] };
  const [wide, high] = LABEL_PX.map((pixels) => pixels * view.pixel);
  const inView = (x, y) => x >= view.left && x <= view.right - wide && y >= view.bottom && y <= view.top - high;
  const isFree = (x, y) => labels.x.every((at, i) => Math.abs(at - x) > wide || Math.abs(labels.y[i] - y) > high);

  function draw(text, placeAt) {
    const pointAt = (share) => [projection.x(...placeAt(share)), projection.y(...placeAt(share))];
    const points = Array.from({ length: LINE_POINTS + 1 }, (_, i) => pointAt(i / LINE_POINTS));
    graticule.xs.push(points.map(([x]) => x));
    graticule.ys.push(points.map(([, y]) => y));
    const first = points.findIndex((point) => inView(...point));
    let outside = Math.max(0, first - 1) / LINE_POINTS, inside = first / LINE_POINTS;
    for (let halving = 0; halving < 8; halving++) {
      const between = (outside + inside) / 2;
      inView(...pointAt(between)) ? (inside = between) : (outside = between);
    }
    const [x, y] = pointAt(inside);
    if (first >= 0 && isFree(x, y)) Object.entries({ x, y, text }).forEach(([key, value]) => labels[key].push(value));
  }

  function roundValues(low, high, pixels) {
    const step = STEPS_DEG.find((step) => (step / (high - low)) * pixels >= GRATICULE_PX) ?? STEPS_DEG.at(-1);
    const first = Math.ceil(low / step);
    return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
  }

  const [from, to] = projection.lats[0] === -90 ? [north, south] : [south, north];
  for (const lon of roundValues(west, east, projection.period ? frame.width : 2 * Math.max(frame.width, frame.height))) {
    draw(longitudeText(lon), (share) => [from + share * (to - from), lon]);
  }
  for (const lat of roundValues(south, north, frame.height).filter((lat) => Math.abs(lat) < 90)) {
    draw(latitudeText(lat), (share) => [lat, west + share * (east - west)]);
  }
  return { graticule, labels };
}
