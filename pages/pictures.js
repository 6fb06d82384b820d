// Photos and maps, and their colour scales.

const NEAR_TO_FAR = [[253, 231, 90], [122, 205, 90], [34, 163, 135], [44, 114, 146], [66, 62, 134], [62, 16, 84]];
const LOW_TO_HIGH = [[24, 28, 72], [96, 36, 126], [180, 54, 110], [240, 112, 60], [252, 190, 70], [252, 250, 180]];
const MISSING = [60, 200, 230];

/** For the kinds that are floats. */
const SCALES = {
  depth: {stops: NEAR_TO_FAR, isKnown: (value) => value > 0 && value < Infinity},
  disparity: {stops: [...NEAR_TO_FAR].reverse(), isKnown: Number.isFinite},
  map: {stops: LOW_TO_HIGH, isKnown: Number.isFinite},
};

const isPicture = (preview) => 'width' in preview;
const floatsOf = (picture) => new Float32Array(picture.bytes.buffer);

/** One scale for pictures of one kind, which outliers do not stretch. */
function scaleFor(pictures) {
  const {kind} = pictures[0];
  if (!SCALES[kind]) return null;
  if (kind === 'map') return {...SCALES.map, low: 0, high: Math.max(...pictures.map((map) => map.highest))};
  const known = pictures.flatMap((picture) => [...floatsOf(picture).filter(
      (value, i) => i % 7 === 0 && SCALES[kind].isKnown(value))]);
  return {...SCALES[kind], low: quantile(known, 0.02) ?? 0, high: quantile(known, 0.98) ?? 1};
}

function colorOn({stops, low, high}, value) {
  const at = Math.min(1, Math.max(0, (value - low) / (high - low) || 0)) * (stops.length - 1);
  const below = Math.min(Math.floor(at), stops.length - 2);
  return stops[below].map((channel, i) => channel + (at - below) * (stops[below + 1][i] - channel));
}

/** A function from a pixel's index to its colour, or to null for a blank. */
function painterOf(picture, scale) {
  if (picture.kind === 'photo') return (i) => picture.bytes.subarray(3 * i, 3 * i + 3);
  if (picture.kind === 'normals') {
    const normals = new Int8Array(picture.bytes.buffer);
    return (i) => {
      const [x, y, z] = normals.subarray(3 * i, 3 * i + 3);
      return x || y || z ? [128 + x, 128 - y, 128 - z] : null;
    };
  }
  const values = floatsOf(picture);
  return (i) => {
    if (scale.isKnown(values[i])) return colorOn(scale, values[i]);
    return picture.kind === 'map' && values[i] === Infinity ? MISSING : null;
  };
}

function legend(picture, scale) {
  const gradient = scale.stops.map((stop) => `rgb(${stop})`).join();
  const lacksSome = picture.kind === 'map' && floatsOf(picture).includes(Infinity);
  return html('div', {class: 'legend'}, formatNumber(scale.low, 3),
              html('i', {class: 'ramp', style: `background: linear-gradient(90deg, ${gradient})`}),
              formatNumber(scale.high, 3), lacksSome && html('span', {}, swatch(`rgb(${MISSING})`), 'missing'));
}

function pictureFigure(picture, scale, source) {
  const {width, height} = picture;
  const canvas = html('canvas', {width, height, class: picture.kind});
  const image = new ImageData(width, height);
  const paint = painterOf(picture, scale);
  for (let i = 0; i < width * height; ++i) {
    const color = paint(i);
    if (!color) continue;
    image.data.set(color, 4 * i);
    image.data[4 * i + 3] = 255;
  }
  canvas.getContext('2d').putImageData(image, 0, 0);
  return html('figure', {}, canvas,
              html('figcaption', {}, html('b', {}, source), source !== picture.kind && ` ${picture.meaning ?? picture.kind}`),
              scale && legend(picture, scale));
}

/** The pictures side by side; those that show the same quantity share a scale. */
function pictureRow(pictures, sourceOf) {
  const kinds = ['photo', 'depth', 'disparity', 'normals', 'map'];
  const ordered = [...pictures].sort((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind));
  const alike = groupBy(ordered, (picture) => picture.kind + picture.meaning);
  return tiles([...alike.values()].map((group) => {
    const scale = scaleFor(group);
    return group.map((picture) => pictureFigure(picture, scale, sourceOf(picture)));
  }).flat());
}
