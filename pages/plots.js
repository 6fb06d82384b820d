// The convergence plot, and the plot of accuracy against time.

function linearTicks(low, high, count) {
  const rough = (high - low) / count;
  const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(rough))).find((s) => s >= rough);
  const first = Math.ceil(low / step);
  return Array.from({length: Math.floor(high / step) - first + 1}, (_, i) => (first + i) * step);
}

function logTicks(low, high, count) {
  const decades = Math.log10(high / low);
  if (decades < 0.7) return linearTicks(low, high, count);
  const digits = 3 * decades <= count + 2 ? [1, 2, 5] : [1];
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += Math.ceil(decades / count)) {
    ticks.push(...digits.map((digit) => digit * 10 ** power));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

/** Adds `at`, from a value to a pixel, and `ticks`. */
function placedAxis(axis, from, to, pixelsPerTick) {
  const [warp, unwarp] = axis.isLog ? [Math.log, Math.exp] : [Number, Number];
  const [least, most] = [0, 1].map((share) => warp(quantile(axis.values, share)));
  const margin = axis.margin * Math.max(most - least, 1e-4 * Math.abs(most)) + (most > least ? 0 : 0.1);
  const low = !axis.isLog && least >= 0 ? Math.max(0, least - margin) : least - margin;
  const high = most + margin;
  const count = Math.max(2, Math.abs(to - from) / pixelsPerTick);
  return {...axis, from, to, at: (value) => from + (to - from) * (warp(value) - low) / (high - low),
          ticks: (axis.isLog ? logTicks : linearTicks)(unwarp(low), unwarp(high), count)};
}

/** An axis has `title`, `values`, `format`, `margin` and `isLog`. `marks` gets both, placed. */
function plot(xAxis, yAxis, height, marks) {
  const frame = html('div', {class: 'plot', style: `height: ${height}px`});
  whenResized(frame, () => {
    const width = frame.clientWidth;
    const y = placedAxis(yAxis, height - 42, 26, 55);
    const left = 14 + 7 * Math.max(2, ...y.ticks.map((tick) => y.format(tick).length));
    const x = placedAxis(xAxis, left, width - 16, 85);
    frame.replaceChildren(svg('svg', {width, height},
        x.ticks.map((tick) => [
          svg('path', {class: 'grid', d: `M${x.at(tick)} ${y.from}V${y.to}`}),
          svg('text', {x: x.at(tick), y: y.from + 16, 'text-anchor': 'middle'}, x.format(tick))]),
        y.ticks.map((tick) => [
          svg('path', {class: 'grid', d: `M${x.from} ${y.at(tick)}H${x.to}`}),
          svg('text', {x: x.from - 7, y: y.at(tick) + 4, 'text-anchor': 'end'}, y.format(tick))]),
        svg('path', {class: 'axis', d: `M${x.from} ${y.to}V${y.from}H${x.to}`}),
        svg('text', {x: (x.from + x.to) / 2, y: height - 6, 'text-anchor': 'middle'}, x.title),
        svg('text', {x: 0, y: 13}, y.title),
        marks(x, y)));
  });
  return frame;
}

/** A curve has `name`, `color`, and `samples` with `seconds` and `cost`. */
function convergencePlot(allCurves) {
  const curves = allCurves
      .map((curve) => ({...curve, samples: (curve.samples ?? []).filter(({cost}) => typeof cost === 'number')}))
      .filter(({samples}) => samples.length > 0);
  if (curves.length === 0) return null;
  const all = (key) => curves.flatMap(({samples}) => samples.map((sample) => sample[key]));
  const [times, costs] = [all('seconds'), all('cost')];
  const spansDecades = curves.length > 1 && times.every((time) => time > 0);
  const marks = (x, y) => curves.map(({name, color, samples}) => [
    svg('polyline', {class: 'curve', stroke: color, points: samples.map((s) => [x.at(s.seconds), y.at(s.cost)])}),
    samples.map(({seconds, cost}) => svg('circle', {cx: x.at(seconds), cy: y.at(cost), r: 2.5, fill: color},
        svg('title', {}, `${name}: ${formatNumber(cost, 6)} after ${formatSeconds(seconds)}`)))]);
  return [
    plot({title: 'time', values: times, format: formatSeconds, margin: 0.03, isLog: spansDecades},
         {title: 'cost', values: costs, format: formatNumber, margin: 0.05, isLog: costs.every((cost) => cost > 0)},
         320, marks),
    html('div', {class: 'legend'}, curves.map(({name, color}) => html('span', {}, swatch(color), name))),
  ];
}

const overlap = (a, b) => Math.max(0, Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x)) *
                          Math.max(0, Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y));

/** For each dot, the nearest box for its label that is clear of dots and other labels; or null. */
function placeLabels(dots, x, y) {
  const ruler = html('canvas').getContext('2d');
  ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  const taken = dots.map((dot) => ({x: dot.x - 6, y: dot.y - 6, width: 12, height: 12}));
  const isFree = (box) => box.x >= x.from && box.x + box.width <= x.to + 14 && box.y >= y.to - 6 &&
                          box.y + box.height <= y.from && taken.every((other) => overlap(box, other) === 0);
  return dots.map((dot) => {
    const [width, height] = [ruler.measureText(dot.label).width + 4, 16];
    for (let reach = 8; reach < 200; reach += 12) {
      for (const [right, down] of [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [-1, -1], [1, 1], [-1, 1]]) {
        const anchor = {x: dot.x + right * reach, y: dot.y + down * reach};
        const box = {x: anchor.x + (right - 1) * width / 2, y: anchor.y + (down - 1) * height / 2, width, height};
        if (!isFree(box)) continue;
        taken.push(box);
        return {...box, anchor};
      }
    }
    return null;
  });
}

/** The points that no other is both as fast and as good as, fastest first. */
function paretoFront(points, better) {
  const loss = (point) => (better === 'higher' ? -point.value : point.value);
  const front = [];
  for (const point of [...points].sort((a, b) => a.seconds - b.seconds || loss(a) - loss(b))) {
    if (front.length === 0 || loss(point) < loss(front.at(-1))) front.push(point);
  }
  return front;
}

/** A point has `name`, `color`, `seconds` and `value`. `better` is `lower` or `higher`. */
function tradeOffPlot(points, metric, better) {
  const front = paretoFront(points, better);
  const marks = (x, y) => {
    const dots = points.map((point) => ({point, x: x.at(point.seconds), y: y.at(point.value), label: clipped(point.name, 32)}));
    const steps = front.map(({seconds, value}, i) => `${i ? 'H' : 'M'}${x.at(seconds)}${i ? 'V' : ' '}${y.at(value)}`);
    return [
      svg('path', {class: 'front', d: `${steps.join('')}H${x.to}`}),
      placeLabels(dots, x, y).map((box, i) => box && [
        svg('path', {class: 'axis', d: `M${dots[i].x} ${dots[i].y}L${box.anchor.x} ${box.anchor.y}`}),
        svg('text', {class: 'label', x: box.x + 2, y: box.y + 12}, dots[i].label)]),
      dots.map(({point, x: cx, y: cy}) => svg('circle',
          {cx, cy, r: 4.5, stroke: point.color, 'stroke-width': 2, fill: front.includes(point) ? point.color : 'var(--card)'},
          svg('title', {}, `${point.name}: ${formatNumber(point.value)} in ${formatSeconds(point.seconds)}`))),
    ];
  };
  return [
    plot({title: 'time', values: points.map((point) => point.seconds), format: formatSeconds, margin: 0.12, isLog: true},
         {title: `${metric} (${better} is better)`, values: points.map((point) => point.value),
          format: (value) => formatNumber(value, 6), margin: 0.15},
         380, marks),
    note('Filled points are on the Pareto front: no other is both faster and more accurate.'),
  ];
}
