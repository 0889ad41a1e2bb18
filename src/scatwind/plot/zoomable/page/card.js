// The card that tells of one cell.

const VERDICTS = ["trusted", "doubtful direction; the speed is good", "rejected"];

function* factsOf(pass, cell, { units, layer }) {
  const value = (name) => valueAt(pass, name, cell), has = (name) => !Number.isNaN(value(name));
  yield ["Time", has("minute") ? timeText(value("minute")) : pass.name];
  yield ["Place", `${latitudeText(value("lat"))} ${longitudeText(value("lon"))}`];
  yield ["Wind", has("speed") ? windText(value("speed"), value("direction"), units) : "none"];
  if (value("trust") === REJECTED) yield ["Quality", content.gaps[value("gap")].label];
  else if (has("speed")) yield ["Quality", pass.unchecked ? "unchecked: the file has no flags" : VERDICTS[value("trust")]];
  if (has("wind_dir_confidence")) yield ["Confidence", percentText(value("wind_dir_confidence"))];
  if (has("wind_u_error")) {
    const [east, north] = ["u", "v"].map((part) => speedText(value(`wind_${part}_error`), units));
    yield ["Error", `±${east} east, ±${north} north`];
  }
  if (has("rain_probability")) yield ["Rain", percentText(value("rain_probability"))];
  if (has("model_speed")) yield ["Forecast", windText(value("model_speed"), value("model_direction"), units)];
  const { column, scales, told } = content.layers[layer];
  if (!told && has(column)) {
    yield ["Colour", `${(value(column) * scales[units].factor).toFixed(2)}: ${scales[units].label}`];
  }
  for (const rank of ALIAS_RANKS.filter((rank) => has(`alias_dir_${rank}`))) {
    const [speed, toDeg, probability] = ["speed", "dir", "probability"].map((part) => value(`alias_${part}_${rank}`));
    yield [`Alias ${rank + 1}`, `${windText(speed, toDeg, units)}, ${percentText(probability)}`];
  }
  if (has("wvc_quality_flag")) {
    const set = content.flags.filter(([bit]) => value("wvc_quality_flag") & bit);
    yield ["Flags", set.map(([, meaning]) => meaning).join("; ") || "none"];
  }
}

/** With `away`, the card leaves its usual place, so as not to cover the cell. */
function showCard(found, choice, away) {
  const card = byId("card");
  card.hidden = !found;
  if (!found) return;
  const rows = [...factsOf(found.pass, found.cell, choice)].map(([name, text]) =>
    element("tr", {}, element("th", {}, name), element("td", {}, text)),
  );
  card.replaceChildren(element("strong", {}, found.pass.platform), element("table", {}, ...rows));
  card.classList.toggle("away", away);
}
