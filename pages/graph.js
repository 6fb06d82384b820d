// The pipeline as a graph, from left to right.

const NODE = {width: 132, height: 46, gapX: 40, gapY: 14};

/** The stages that this one takes input or files from, as far as the page has them. */
function sourcesOf(stage, stages) {
  const fromPorts = Object.values(stage.inputs ?? {}).map((source) => source.replace(/\.[^.]*$/, ''));
  return [...new Set([...fromPorts, ...(stage.after ?? [])])].filter((id) => stages.has(id));
}

/** Each stage is one column past its sources. An edge that skips columns gets a free slot in each. */
function layOut(stages) {
  const places = new Map();
  const filled = [];
  const claim = (column, wanted) => {
    const rows = filled[column] ??= new Set();
    let row = wanted;
    while (rows.has(row)) ++row;
    rows.add(row);
    return {column, row};
  };
  const place = (id) => {
    if (!places.has(id)) {
      const sources = sourcesOf(stages.get(id), stages).map(place);
      const column = Math.max(-1, ...sources.map((source) => source.column)) + 1;
      places.set(id, claim(column, 0));
    }
    return places.get(id);
  };
  [...stages.keys()].forEach(place);
  const lanes = new Map([...places].map(([id, start]) => [id, [start]]));
  const edges = [...stages].flatMap(([id, stage]) => sourcesOf(stage, stages).map((source) => {
    const [lane, end] = [lanes.get(source), places.get(id)];
    while (lane.at(-1).column < end.column - 1) lane.push(claim(lane.at(-1).column + 1, lane.at(-1).row));
    return [...lane.filter(({column}) => column < end.column), end];
  }));
  return {places, edges, columns: filled.length, rows: 1 + Math.max(...filled.map((rows) => Math.max(...rows)))};
}

/** `stages` maps an id to its entry in the pipeline, joined with that in the run's record. */
function pipelineGraph(stages) {
  const {places, edges, columns, rows} = layOut(stages);
  const left = ({column}) => 1 + column * (NODE.width + NODE.gapX);
  const nodeRows = 1 + Math.max(...[...places.values()].map(({row}) => row));  // Below them are only edges.
  const top = ({row}) => 1 + row * NODE.gapY + Math.min(row, nodeRows) * NODE.height;
  const middle = (place) => top(place) + (place.row < nodeRows ? NODE.height / 2 : 0);
  const edge = (stops) => svg('path', {class: 'edge', d: stops.slice(1).map((to, i) => {
    const [from, bend] = [stops[i], left(to) - NODE.gapX / 2];
    return `M${left(from)} ${middle(from)}h${NODE.width}C${bend} ${middle(from)} ${bend} ${middle(to)} ${left(to)} ${middle(to)}`;
  }).join('') + 'm-5 -3.5l5 3.5l-5 3.5'});
  const node = ([id, stage]) => svg('g',
      {class: `node ${stage.device === 'cuda' ? 'gpu' : ''} ${isReused(stage) ? 'reused' : ''}`,
       transform: `translate(${left(places.get(id))} ${top(places.get(id))})`},
      svg('title', {}, `${id}: ${stage.type} on ${stage.device}, ${isReused(stage) ? 'reused' : formatSeconds(stage.seconds)}`),
      svg('rect', {width: NODE.width, height: NODE.height, rx: 7}),
      svg('text', {x: 10, y: 19, class: 'label'}, clipped(id, 14)),
      svg('text', {x: 10, y: 36}, clipped(stage.type, 18)));
  const [width, height] = [left({column: columns}) - NODE.gapX + 1, top({row: rows}) - NODE.gapY + 4];
  return html('div', {class: 'scrolls'}, svg('svg',
      {class: 'graph', viewBox: `0 0 ${width} ${height}`, style: `max-width: ${width}px; min-width: ${0.8 * width}px`},
      edges.map(edge), [...stages].map(node)));
}

const isReused = (stage) => stage.items > 0 && stage.items_reused === stage.items;
