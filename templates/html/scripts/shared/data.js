// Unpacks the blocks that opari_py/output/html_report/packing.py wrote.

const unpackedBlocks = new Map();

function hasBlock(name) {
  return document.getElementById(`block-${name}`) !== null;
}

function block(name) {
  if (!unpackedBlocks.has(name)) unpackedBlocks.set(name, unpack(document.getElementById(`block-${name}`).textContent));
  return unpackedBlocks.get(name);
}

async function unpack(base64) {
  const inflating = new Blob([fromBase64(base64)]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(inflating).arrayBuffer());
  const textEnd = 4 + new DataView(bytes.buffer).getUint32(0, true);
  return withArrays(JSON.parse(new TextDecoder().decode(bytes.subarray(4, textEnd))), bytes.subarray(textEnd));
}

function fromBase64(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return bytes;
}

function withArrays(value, bytes) {
  if (value?.constructor !== Object) return value;
  if (value.$array) return readArray(bytes, ...value.$array);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withArrays(inner, bytes)]));
}

function readArray(bytes, offset, count, width, least) {
  const fitsBytes = least >= 0 && least + 256 ** width <= 256;
  const values = new (fitsBytes ? Uint8Array : Float64Array)(count).fill(least);
  for (let place = 0; place < width; place++) {
    const plane = bytes.subarray(offset + place * count);
    const weight = 256 ** place;
    for (let at = 0; at < count; at++) values[at] += plane[at] * weight;
  }
  return values;
}

// The first index from `low` up at which `isPast` holds, which it does from there on; `high` if there is none.
function bisect(low, high, isPast) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function sum(items, amount = (item) => item) {
  let total = 0;
  for (const item of items) total += amount(item);
  return total;
}

function largest(items, amount = (item) => item) {
  let most = 0;
  for (const item of items) most = Math.max(most, amount(item));
  return most;
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}
