// Paints columns of activities, and the time axis.
//
// A column of pixels shows each activity's share of its time, so nothing short is lost or exaggerated.

// In CSS pixels. A thinner band has no room for a stack, and mixes the colours.
const THINNEST_STACK = 7;
const HATCH_PERIOD = 6;
const TICK_SPACING = 110;
// As in colours.css.
const HATCHES = {
  wait: { slope: 1, towards: [255, 255, 255], by: 0.45 },
  copy: { slope: -1, towards: [0, 0, 0], by: 0.2 },
};

function pixelOf([red, green, blue]) {
  return (255 << 24) | (blue << 16) | (green << 8) | red;
}

class Painter {
  constructor(canvas, trace) {
    this.context = freshContext(canvas);
    this.image = this.context.createImageData(canvas.width, canvas.height);
    this.pixels = new Int32Array(this.image.data.buffer);
    this.idle = channels("idle");
    this.paints = [...trace.activities, "dimmed"].map((name) => {
      const shade = channels(name);
      const { slope = 0, towards = shade, by = 0 } = HATCHES[name] ?? {};
      return { shade, slope, plain: pixelOf(shade), stripe: pixelOf(mixed(shade, towards, by)) };
    });
  }

  // `top` and `bottom` are rows of the screen's pixels, and may lie outside the canvas.
  band(columns, top, bottom) {
    const { width, height } = this.image;
    const [first, last] = [Math.max(top, 0), Math.min(bottom, height)];
    if (first >= last) return;
    if (bottom - top < THINNEST_STACK * devicePixelRatio) return this.#mix(columns, first, last);
    const { pixels } = this;
    const period = Math.round(HATCH_PERIOD * devicePixelRatio);
    pixels.fill(pixelOf(this.idle), first * width, last * width);
    for (let x = 0; x < width; x++) {
      for (let kind = 0, covered = 0, y = bottom; kind < columns.length; kind++) {
        const { plain, stripe, slope } = this.paints[kind];
        const upTo = Math.max(bottom - Math.round((covered += columns[kind][x]) * (bottom - top)), first);
        for (y = Math.min(y, last); y > upTo; y--) {
          pixels[(y - 1) * width + x] = (x + height + slope * y) % period < period / 3 ? stripe : plain;
        }
      }
    }
  }

  #mix(columns, first, last) {
    const { pixels, idle, image } = this;
    for (let x = 0; x < image.width; x++) {
      let red = idle[0];
      let green = idle[1];
      let blue = idle[2];
      for (let kind = 0; kind < columns.length; kind++) {
        const share = columns[kind][x];
        if (!share) continue;
        const { shade } = this.paints[kind];
        red += (shade[0] - idle[0]) * share;
        green += (shade[1] - idle[1]) * share;
        blue += (shade[2] - idle[2]) * share;
      }
      const pixel = (255 << 24) | (clamp(blue, 0, 255) << 16) | (clamp(green, 0, 255) << 8) | clamp(red, 0, 255);
      for (let y = first; y < last; y++) pixels[y * image.width + x] = pixel;
    }
  }

  finish() {
    this.context.putImageData(this.image, 0, 0);
    return this.context;
  }
}

// The share of all threads in each activity. Returns the columns.
function drawActivity(canvas, trace, range, highlighted = null) {
  const painter = new Painter(canvas, trace);
  const columns = trace.activityColumns(canvas.width, range, highlighted);
  painter.band(columns, 0, canvas.height);
  painter.finish();
  return columns;
}

function activityLegend(trace, withDevices) {
  const used = trace.usedActivities(trace.lanes.filter((lane) => withDevices || !lane.is_device));
  return legend([...used.map((name) => [name, ACTIVITY_NAMES[name]]), ["idle", "Idle"]]);
}

// The least of 1, 2 and 5 times a power of ten that is no less than `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

function drawAxis(canvas, range) {
  const context = freshContext(canvas);
  const scale = canvas.clientWidth / (range.end - range.begin);
  const step = Math.max(roundStep(TICK_SPACING / scale), 1);
  context.fillStyle = colour("muted");
  for (let time = Math.ceil(range.begin / step) * step; time <= range.end; time += step) {
    const [x, text] = [Math.round((time - range.begin) * scale), moment(time, step, range.end)];
    context.fillRect(x, 3, 1, canvas.clientHeight - 6);
    if (x + 5 + context.measureText(text).width <= canvas.clientWidth)
      context.fillText(text, x + 5, canvas.clientHeight / 2);
  }
}
