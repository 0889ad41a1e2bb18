// Numbers as words, and words as elements. Text from the data reaches the page only through `element`.

const wrapped = (degrees) => degrees - 360 * Math.round(degrees / 360);

function angleText(degrees, [negative, positive]) {
  const size = Math.abs(Number(degrees.toFixed(2)));
  return `${size}°${size % 180 ? (degrees > 0 ? positive : negative) : ""}`;
}

const latitudeText = (lat) => angleText(lat, "SN");
const longitudeText = (lon) => angleText(wrapped(lon), "WE");
const percentText = (share) => `${Math.round(100 * share)}%`;
const timeText = (minute) => `${new Date(minute * 60000).toISOString().slice(0, 16).replace("T", " ")} UTC`;
const speedText = (speed, units) => `${(speed * (units === "knots" ? content.knots : 1)).toFixed(1)} ${units}`;

function windText(speed, toDeg, units) {
  const from = Number.isNaN(toDeg) ? "" : ` from ${String((toDeg + 180) % 360 || 360).padStart(3, "0")}°`;
  return speedText(speed, units) + from;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const byId = (id) => document.getElementById(id);
