// Barbs and alias sticks: one for each cell if they fit, or else for the cells under a lattice.

const SPACING_PX = 28, CLOSEST_PX = 19, LONGEST_PX = 44;
const FURTHEST_KM_PER_PIXEL = 16; // from further out, a barb is as long as a swath is wide
const FEATHER = { height: 0.4, lean: 0.14, step: 0.16 }; // as shares of the staff
const ALIAS_RANKS = [0, 1, 2, 3];
const ALIAS_COLUMNS = ALIAS_RANKS.flatMap((rank) => [`alias_dir_${rank}`, `alias_probability_${rank}`]);

function cellPixels({ projection, pixel }, { x, y, values }, cell) {
  const [aEast, aNorth, bEast, bNorth] = SIDES.map((name) => values[name][cell]);
  const km = Math.min(Math.hypot(aEast, aNorth), Math.hypot(bEast, bNorth));
  return (km * projection.scale(x[cell], y[cell])) / (content.earthKm * pixel);
}

/** Where a vector goes, whose it is, and how many pixels it has. */
function* spots(raster) {
  const { frame } = raster, step = SPACING_PX * frame.pixel;
  const fine = (CLOSEST_PX / 2) * frame.pixel, done = new Map(raster.passes.map((pass) => [pass, new Set()]));
  for (let y = Math.ceil(frame.bottom / step) * step; y < frame.top; y += step) {
    for (let x = Math.ceil(frame.left / step) * step; x < frame.right; x += step) {
      const found = raster.cellAt(x, y);
      if (found && cellPixels(frame, found.pass, found.cell) < CLOSEST_PX) yield { ...found, x, y, room: SPACING_PX };
    }
  }
  for (let y = frame.bottom; y < frame.top; y += fine) {
    for (let x = frame.left; x < frame.right; x += fine) {
      const { pass, cell } = raster.cellAt(x, y) ?? {};
      if (!pass || done.get(pass).has(cell)) continue;
      const room = cellPixels(frame, pass, cell), centre = [nearestCopy(frame, pass.x[cell], x), pass.y[cell]];
      if (room < CLOSEST_PX) continue;
      done.get(pass).add(cell);
      if (raster.cellAt(...centre)?.pass === pass) yield { pass, cell, x: centre[0], y: centre[1], room };
    }
  }
}

function nearestCopy({ projection: { period } }, x, near) {
  return period ? x + period * Math.round((near - x) / period) : x;
}

/** Lines of [along, aside] points, for a staff from 0 to 1 that points upwind. */
function barbShape(knots) {
  let fives = Math.round(knots / 5), at = 1;
  if (!fives) return [Array.from({ length: 9 }, (_, i) => [Math.cos, Math.sin].map((f) => 0.12 * f((i * Math.PI) / 4)))];
  const { height, lean, step } = FEATHER, lines = [[[0, 0], [1, 0]]];
  if (fives === 1) at -= step; // or a lone half feather could be taken for a whole one
  for (; fives >= 10; fives -= 10, at -= 2.2 * step) {
    lines.push([0, 0.25, 0.5, 0.75, 1].flatMap((share) => [[at, height], [at - 1.6 * step * share, 0]]));
  }
  for (; fives > 0; fives -= 2, at -= step) {
    const share = fives > 1 ? 1 : 0.5;
    lines.push([[at, 0], [at + share * lean, share * height]]);
  }
  return lines;
}

/** All lines of one style are joined by NaN, since Bokeh spends its time by the line. */
class Strokes {
  constructor(frame) {
    this.frame = frame;
    this.styles = new Map();
  }

  /** Draws a shape so many pixels long towards a bearing. Its "aside" is to the right, or the left if `side` is -1. */
  add({ x, y }, lines, bearingDeg, pixels, colour, width, side = 1) {
    if (Number.isNaN(bearingDeg)) return;
    const key = `${colour} ${width}`, angle = this.frame.projection.north(x, y) + bearingDeg * RADIAN;
    if (!this.styles.has(key)) this.styles.set(key, { xs: [], ys: [], colour, width });
    const { xs, ys } = this.styles.get(key), size = pixels * this.frame.pixel;
    const sin = size * Math.sin(angle), cos = size * Math.cos(angle);
    for (const line of lines) {
      for (const [along, aside] of line) {
        xs.push(x + along * sin + side * aside * cos);
        ys.push(y + along * cos - side * aside * sin);
      }
      xs.push(NaN);
      ys.push(NaN);
    }
  }

  /** The feathers lie towards low pressure, so they change sides at the equator. */
  barb(spot, speed, toDeg, colour, width) {
    const pixels = Math.min(0.8 * spot.room, LONGEST_PX), side = spot.pass.values.lat[spot.cell] < 0 ? -1 : 1;
    if (speed >= 0) this.add(spot, barbShape(speed * content.knots), toDeg + 180, pixels, colour, width, side);
  }

  get glyph() {
    const styles = [...this.styles.values()].sort((a, b) => b.width - a.width); // outlines lie beneath
    return Object.fromEntries(["xs", "ys", "colour", "width"].map((name) => [name, styles.map((s) => s[name])]));
  }
}

const CROSS = [[[-1, -1], [1, 1]], [[-1, 1], [1, -1]]];

function drawStrokes(raster) {
  const { choice } = raster, { colours } = content, strokes = new Strokes(raster.frame);
  const { dark } = content.layers[choice.layer], shown = windsShown(choice);
  const inks = [dark ? "white" : colours.ink, colours.doubt, colours.rejected];
  const outlines = [dark && colours.ink, "white", "white"];
  for (const spot of raster.frame.kmPerPixel > FURTHEST_KM_PER_PIXEL ? [] : spots(raster)) {
    const value = (name) => valueAt(spot.pass, name, spot.cell), trust = value("trust");
    if (!shown[trust]) continue;
    if (choice.forecast) {
      strokes.barb(spot, value("model_speed"), value("model_direction"), "white", 2.8);
      strokes.barb(spot, value("model_speed"), value("model_direction"), colours.forecast, 1.3);
    }
    for (const rank of choice.aliases ? ALIAS_RANKS : []) {
      const pixels = Math.min(0.46 * spot.room, LONGEST_PX) * (0.4 + 0.6 * value(`alias_probability_${rank}`));
      for (const style of [["white", 2.8], [colours.alias, 1.3]]) {
        strokes.add(spot, [[[0, 0], [1, 0]]], value(`alias_dir_${rank}`), pixels, ...style);
      }
    }
    if (!choice.barbs) continue;
    if (outlines[trust]) strokes.barb(spot, value("speed"), value("direction"), outlines[trust], 2.5);
    strokes.barb(spot, value("speed"), value("direction"), inks[trust], 1.2);
    if (trust === REJECTED && value("speed") >= 0) strokes.add(spot, CROSS, 0, 3.5, colours.rejected, 1.2);
  }
  return strokes.glyph;
}
