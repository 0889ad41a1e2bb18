// Three conformal projections, so that a barb's angle to the meridian is the true one. Lengths are Earth radii.
// `scale` is the magnification at a point, and `north` the angle from the top of the map to north, clockwise.

const RADIAN = Math.PI / 180;
const MERCATOR_LIMIT_DEG = 89.5;

const mercator = {
  period: 2 * Math.PI,
  reach: Math.PI,
  lats: [-85, 85],
  x: (lat, lon) => lon * RADIAN,
  y: (lat) => Math.atanh(Math.sin(Math.max(-MERCATOR_LIMIT_DEG, Math.min(lat, MERCATOR_LIMIT_DEG)) * RADIAN)),
  place: (x, y) => [Math.atan(Math.sinh(y)) / RADIAN, x / RADIAN],
  scale: (x, y) => Math.cosh(y),
  north: () => 0,
};

function stereographic(pole, centreLon) {
  const radius = (lat) => 2 * Math.tan((45 - (pole * lat) / 2) * RADIAN);
  return {
    period: 0,
    reach: 2,
    lats: pole > 0 ? [-30, 90] : [-90, 30],
    x: (lat, lon) => radius(lat) * Math.sin((lon - centreLon) * RADIAN),
    y: (lat, lon) => -pole * radius(lat) * Math.cos((lon - centreLon) * RADIAN),
    place: (x, y) => [
      pole * (90 - (2 * Math.atan(Math.hypot(x, y) / 2)) / RADIAN),
      centreLon + Math.atan2(x, -pole * y) / RADIAN,
    ],
    scale: (x, y) => 1 + (x * x + y * y) / 4,
    north: (x, y) => Math.atan2(-pole * x, -pole * y),
  };
}

const projections = {
  world: mercator,
  north: stereographic(1, content.start.centre),
  south: stereographic(-1, content.start.centre),
};

/** Gives a pass or a coast `x` and `y`. */
function project(table, projection) {
  if (table.projection === projection) return;
  const { lat, lon } = table.values, x = new Float32Array(lat.length), y = new Float32Array(lat.length);
  for (let i = 0; i < lat.length; i++) {
    x[i] = projection.x(lat[i], lon[i]);
    y[i] = projection.y(lat[i], lon[i]);
  }
  Object.assign(table, { projection, x, y });
}

/** A rectangle of the map, `width` by `height` pixels of size `pixel`, from its lower left corner. */
class Frame {
  constructor(projection, left, bottom, pixel, width, height) {
    Object.assign(this, { projection, left, bottom, pixel, width, height });
    this.right = left + width * pixel;
    this.top = bottom + height * pixel;
    this.middle = [(left + this.right) / 2, (bottom + this.top) / 2];
  }

  widened(pixels) {
    const { projection, left, bottom, pixel, width, height } = this, more = pixels * pixel;
    return new Frame(projection, left - more, bottom - more, pixel, width + 2 * pixels, height + 2 * pixels);
  }

  /** The world repeats to the east and west. These are the shifts in x of the copies in the frame. */
  get shifts() {
    const { period } = this.projection, shifts = [];
    if (!period) return [0];
    for (let copy = Math.round(this.left / period); copy <= Math.round(this.right / period); copy++) {
      shifts.push(copy * period);
    }
    return shifts;
  }

  get kmPerPixel() {
    return (this.pixel * content.earthKm) / this.projection.scale(...this.middle);
  }
}
