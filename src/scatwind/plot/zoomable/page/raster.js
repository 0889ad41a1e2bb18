// Painting the cells into one image, and remembering which cell each pixel shows.

const SIDES = ["across_east", "across_north", "along_east", "along_north"];
const REACH = 0.56; // of a cell's side, from its centre: a little over half, so that no seam opens
const LARGEST_CELL = 0.2; // in Earth radii

/** "#rrggbb" as an opaque pixel. */
function rgba(hex) {
  const bytes = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(...bytes, 255).buffer)[0];
}

/** From a layer's value to a pixel. */
function palette(layer, units) {
  if (layer.classes) {
    const colours = layer.classes.map(({ colour }) => rgba(colour));
    return (value) => colours[value];
  }
  const { low, top, factor } = layer.scales[units], colours = layer.scales[units].colours.map(rgba);
  const last = colours.length - 1, perUnit = colours.length / (top - low);
  return (value) => colours[Math.max(0, Math.min(last, Math.floor((value * factor - low) * perUnit)))];
}

/** For each level of trust, whether the reader wants to see such a wind. */
const windsShown = (choice) => [true, choice.doubtful, choice.rejected];

/** The same, for its colour. */
const coloursShown = (choice) =>
  ({ nothing: [true, true, true], rejected: windsShown(choice), untrusted: [true] })[content.layers[choice.layer].hides];

class Raster {
  constructor(frame, passes, choice) {
    const size = frame.width * frame.height;
    Object.assign(this, { frame, passes, choice });
    this.pixels = new Uint32Array(size);
    this.pass = new Int32Array(size).fill(-1);
    this.cell = new Int32Array(size);
    this.rank = new Float32Array(size); // a colour beats a gap, a later pass an earlier, a near centre a far one
    passes.forEach((_, number) => frame.shifts.forEach((shift) => this.paintPass(number, shift)));
    this.hatch();
  }

  paintPass(number, shift) {
    const { frame, choice } = this, { x, y, values } = this.passes[number], layer = content.layers[choice.layer];
    const { left, bottom, pixel, width, height, projection } = frame, { lat, trust, gap } = values;
    const [south, north] = projection.lats, field = values[layer.column], colourOf = palette(layer, choice.units);
    const coloured = coloursShown(choice);
    const gapColours = content.gaps.map(({ colour }) => rgba(colour));
    const [aEast, aNorth, bEast, bNorth] = SIDES.map((name) => values[name]);
    const margin = LARGEST_CELL / pixel, perKm = 1 / (content.earthKm * pixel);
    for (let cell = 0; cell < x.length; cell++) {
      const px = (x[cell] + shift - left) / pixel, py = (y[cell] - bottom) / pixel;
      if (px < -margin || px > width + margin || py < -margin || py > height + margin) continue;
      if (lat[cell] < south || lat[cell] > north) continue;
      const hasColour = field && field[cell] === field[cell] && coloured[trust[cell]];
      if (!hasColour && !choice.gaps) continue;
      const colour = hasColour ? colourOf(field[cell]) : gapColours[gap[cell]];
      const angle = projection.north(x[cell], y[cell]), scale = projection.scale(x[cell], y[cell]) * perKm;
      const cos = angle ? scale * Math.cos(angle) : scale, sin = angle ? scale * Math.sin(angle) : 0;
      const ax = aEast[cell] * cos + aNorth[cell] * sin, ay = aNorth[cell] * cos - aEast[cell] * sin;
      const bx = bEast[cell] * cos + bNorth[cell] * sin, by = bNorth[cell] * cos - bEast[cell] * sin;
      const rank = 2 + number + (hasColour ? this.passes.length : 0);
      this.paintCell(px, py, ax, ay, bx, by, rank, colour, number, cell);
    }
  }

  /** A parallelogram about (px, py) with sides a and b. The pixel at its centre is painted however small it is. */
  paintCell(px, py, ax, ay, bx, by, rank, colour, number, cell) {
    const { width, height } = this.frame, area = ax * by - ay * bx;
    const wide = REACH * (Math.abs(ax) + Math.abs(bx)), high = REACH * (Math.abs(ay) + Math.abs(by));
    const lastColumn = Math.min(width - 1, Math.floor(px + wide)), lastRow = Math.min(height - 1, Math.floor(py + high));
    for (let row = Math.max(0, Math.floor(py - high)); row <= lastRow; row++) {
      for (let column = Math.max(0, Math.floor(px - wide)); column <= lastColumn; column++) {
        const dx = column + 0.5 - px, dy = row + 0.5 - py, at = row * width + column;
        let away = Math.max(Math.abs((dx * by - dy * bx) / area), Math.abs((dy * ax - dx * ay) / area));
        if (!(away <= REACH)) {
          if (Math.abs(dx) > 0.5 || Math.abs(dy) > 0.5) continue;
          away = REACH;
        }
        if (rank - away > this.rank[at]) {
          this.rank[at] = rank - away;
          this.pixels[at] = colour;
          this.pass[at] = number;
          this.cell[at] = cell;
        }
      }
    }
  }

  /** Untrusted winds that have a colour are striped, at every zoom. */
  hatch() {
    if (content.layers[this.choice.layer].hides !== "rejected") return;
    const { width, height } = this.frame, inks = [0, rgba(content.colours.doubt), rgba(content.colours.rejected)];
    const period = this.frame.kmPerPixel > 4 ? 4 : 7;
    for (let row = 0; row < height; row++) {
      for (let column = row % period; column < width; column += period) {
        const at = row * width + column;
        if (this.rank[at] < 1 + this.passes.length) continue;
        const trust = this.passes[this.pass[at]].values.trust[this.cell[at]];
        if (trust !== TRUSTED) this.pixels[at] = inks[trust];
      }
    }
  }

  /** The pass and the cell shown at a point of the map, or within so many pixels of it. */
  cellAt(x, y, slack = 0) {
    const { left, bottom, pixel, width, height } = this.frame;
    for (let reach = 0; reach <= slack; reach++) {
      for (const [dx, dy] of reach ? [[reach, 0], [-reach, 0], [0, reach], [0, -reach]] : [[0, 0]]) {
        const column = Math.floor((x - left) / pixel) + dx, row = Math.floor((y - bottom) / pixel) + dy;
        const at = row * width + column;
        if (column >= 0 && column < width && row >= 0 && row < height && this.pass[at] >= 0) {
          return { pass: this.passes[this.pass[at]], cell: this.cell[at] };
        }
      }
    }
    return null;
  }

  get glyph() {
    const { left, bottom, pixel, width, height } = this.frame;
    const image = Bokeh.require("core/util/ndarray").ndarray(this.pixels, { dtype: "uint32", shape: [height, width] });
    return { image: [image], x: [left], y: [bottom], dw: [width * pixel], dh: [height * pixel] };
  }
}
