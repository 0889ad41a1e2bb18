// The page's content, and the columns that packing.py packed. Each is unpacked when it is first needed.

const content = JSON.parse(document.getElementById("content").textContent);
const TRUSTED = 0, DOUBTFUL = 1, REJECTED = 2;

async function unpack({ data, size, step, low }) {
  const text = atob(data), deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
  const stream = new Response(deflated).body.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const values = new (step === 1 ? Float64Array : Float32Array)(size); // minutes need over 24 bits
  for (let i = 0, code = 0; i < size; i++) {
    let change = 0;
    for (let at = i, shift = 0; at < bytes.length; at += size, shift += 8) change |= bytes[at] << shift;
    code += (change >>> 1) ^ -(change & 1);
    values[i] = code ? low + (code - 1) * step : NaN;
  }
  return values;
}

/** Puts those of the named columns that a pass or a coast has into its `values`. */
async function load(table, names = Object.keys(table.columns)) {
  table.values ??= {};
  const missing = names.filter((name) => table.columns[name] && !table.values[name]);
  await Promise.all(missing.map(async (name) => (table.values[name] = await unpack(table.columns[name]))));
}

const valueAt = (pass, name, cell) => pass.values[name]?.[cell] ?? NaN;
