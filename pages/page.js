// What both pages are made of. Names reach the document only as text nodes and attribute values.

const PALETTE = ['#2f6fde', '#e8710a', '#1a9e6f', '#c23b8f', '#8456d8', '#0f9bb5', '#a88a00', '#d23f3f'];
const seriesColor = (index) => PALETTE[index % PALETTE.length];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** A Map from each key to its items, in their order. */
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function quantile(values, share) {
  return Float64Array.from(values).sort()[Math.round(share * (values.length - 1))];
}

function formatNumber(value, digits = 4) {
  if (typeof value !== 'number') return '–';
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) return value.toExponential(2);
  return value.toLocaleString('en', size >= 1000 ? {maximumFractionDigits: 0} : {maximumSignificantDigits: digits});
}

function formatSeconds(seconds) {
  if (typeof seconds !== 'number') return '–';
  if (seconds === 0) return '0';
  const [unit, scale] = seconds < 1e-3 ? ['µs', 1e6] : seconds < 1 ? ['ms', 1e3] : ['s', 1];
  return `${formatNumber(seconds * scale, 3)} ${unit}`;
}

function formatBytes(bytes) {
  if (!bytes) return '–';
  const power = Math.min(4, Math.floor(Math.log2(bytes) / 10));
  return `${formatNumber(bytes / 1024 ** power, 3)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

const counted = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const note = (text) => html('p', {class: 'note'}, text);
const swatch = (color) => html('i', {class: 'swatch', style: `background: ${color}`});

/** Figures in rows of about the same length. */
function tiles(figures) {
  const columns = (most) => Math.max(2, Math.ceil(figures.length / Math.ceil(figures.length / most)));
  return html('div', {class: 'tiles', style: `--columns: ${columns(5)}; --narrow-columns: ${columns(3)}`}, figures);
}

/** Nothing if it has no content. */
function section(title, ...content) {
  return content.flat(Infinity).some(Boolean) && html('section', {}, html('h2', {}, title), content);
}

function header(kind, title, figures) {
  document.title = `${title} · epiloom ${kind}`;
  const figure = ([name, value]) => html('div', {}, html('dt', {}, name), html('dd', {}, value));
  return html('header', {}, html('p', {}, `epiloom ${kind}`), html('h1', {}, title),
              html('dl', {}, figures.map(figure)));
}

function notices(title, messages, total = messages.length) {
  return total > 0 && html('section', {class: 'notices'}, html('h2', {}, title),
                           html('ul', {}, messages.map((message) => html('li', {}, message))),
                           total > messages.length && note(`And ${formatNumber(total - messages.length)} more.`));
}

/** A column has a `title`, a `cell` for a row, and maybe `isText`. */
function table(columns, rows) {
  const line = (tag, content) => html('tr', {}, columns.map(
      (column) => html(tag, {class: column.isText ? 'text' : 'number'}, content(column))));
  return html('div', {class: 'scrolls'}, html('table', {},
      html('thead', {}, line('th', (column) => column.title)),
      html('tbody', {}, rows.map((row) => line('td', (column) => column.cell(row))))));
}

/** A column of figures, each with a bar. None if all are 0 or absent. */
function barColumn(title, rows, valueOf, format) {
  const most = Math.max(0, ...rows.map((row) => valueOf(row) ?? 0));
  const bar = (value) => html('span', {class: 'bar'}, html('i', {style: `width: ${100 * (value ?? 0) / most}%`}));
  return most > 0 ? [{title, cell: (row) => [format(valueOf(row)), bar(valueOf(row))]}] : [];
}

/** Gives each preview its `bytes`, and drops those that the page had no room for. */
function decoded(previews) {
  return (previews ?? []).flatMap((preview) => {
    const element = document.getElementById(`data-${preview.data}`);
    if (!element) return [];
    const text = atob(element.textContent);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; ++i) bytes[i] = text.charCodeAt(i);
    return {...preview, bytes};
  });
}

const whenResized = (element, draw) => new ResizeObserver(() => requestAnimationFrame(draw)).observe(element);

document.addEventListener('DOMContentLoaded', () => {
  const page = JSON.parse(document.getElementById('page').textContent);
  const build = {report: reportPage, bench: benchPage}[page.kind];
  fill(document.querySelector('main'), {}, [
    build(page.facts, page.previews ?? {}),
    !page.is_whole && note(`To stay small, this page leaves some entries out. ${
        page.kind === 'report' ? 'run.json' : 'bench.json'} has all the figures.`),
    html('footer', {}, `epiloom ${page.facts.versions.epiloom} · 3D view by three.js, under the MIT licence`),
  ]);
});
