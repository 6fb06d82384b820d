// report.html

const PLAIN_PORTS = ['scene', 'pairs', 'frames', 'points', 'depth', 'disparity', 'cloud', 'mesh', 'bundle', 'trajectory'];
/** With the port if that says more than the kind does, as `truth` would. */
const sourceOf = ({stage, port}) => (PLAIN_PORTS.includes(port) ? stage : `${stage}.${port}`);

function spaceView(previews, stages) {
  if (previews.length === 0) return null;
  if (!renderer()) return withoutWebGl();
  const views = new Views([previews]);
  const {canvas, layers} = views.views[0];
  const hasMesh = layers.some(({kind}) => kind === 'mesh');
  const moved = [...stages].filter(([id]) => layers.some(({stage}) => stage === id)).map(([, {inputs}]) => inputs?.source);
  const clouds = layers.filter(({kind}) => kind === 'points');
  // A mesh hides the cloud, and an aligned cloud its source. Tints tell several clouds apart.
  for (const {object, stage, port} of clouds) object.visible = !hasMesh && !moved.includes(`${stage}.${port}`);
  views.hasColors = hasMesh || clouds.length < 2;
  const toggle = (layer) => views.checkbox(
      [(!layer.colored || !views.hasColors) && swatch(cssColor(layer.tint)), html('b', {}, sourceOf(layer)), ` ${describeLayer(layer)}`],
      layer.object, 'visible');
  return [canvas, views.toolbar(layers.map(toggle))];
}

function stageTable(stages) {
  const rows = [...stages].map(([id, stage]) => ({...stage, id}));
  return table([
    {title: 'Stage', isText: true, cell: (row) => html('b', {}, row.id)},
    {title: 'Type', isText: true, cell: (row) => row.type},
    {title: 'Device', isText: true, cell: (row) => row.device},
    ...barColumn('Time', rows, (row) => row.seconds, formatSeconds),
    ...barColumn('Host memory', rows, (row) => row.peak_host_bytes, formatBytes),
    ...barColumn('GPU memory', rows, (row) => row.peak_device_bytes, formatBytes),
    {title: 'Items', cell: (row) => formatNumber(row.items)},
    {title: 'Reused', cell: (row) => formatNumber(row.items_reused)},
  ], rows);
}

/** A card of names and values for each stage that has any. */
function cards(stages, entriesOf) {
  const card = ([id, stage]) => entriesOf(stage).length > 0 && html('div', {class: 'card'}, html('h3', {}, id),
      entriesOf(stage).map(([name, value]) => html('p', {}, html('span', {}, name), html('span', {}, value))));
  const all = [...stages].map(card);
  return all.some(Boolean) && html('div', {class: 'cards'}, all);
}

function reportPage(run, encoded) {
  const stages = new Map(Object.entries(run.stages).map(([id, record]) => {
    const {type, inputs, after, ...options} = run.pipeline.stages[id] ?? {};
    return [id, {...record, inputs, after, options}];
  }));
  const order = new Map([...stages.keys()].map((id, i) => [id, i]));
  const previews = decoded(encoded).sort((a, b) => order.get(a.stage) - order.get(b.stage));
  const sum = (key) => [...stages.values()].reduce((total, stage) => total + stage[key], 0);
  const options = cards(stages, (stage) => Object.entries(stage.options).map(
      ([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]));
  return [
    header('run', run.output, [
      ['Time', formatSeconds(run.seconds)], ['Device', run.device.name],
      ['Work', `${counted(sum('items'), 'item')}, ${formatNumber(sum('items_reused'))} reused`],
      ['Warnings', formatNumber(run.warning_count)]]),
    notices('Warnings', run.warnings, run.warning_count),
    section('Result', spaceView(previews.filter(isSpatial), stages)),
    section('Views', [...groupBy(previews.filter(isPicture), ({name}) => name)].map(
        ([name, pictures]) => [name && html('h3', {}, name), pictureRow(pictures, sourceOf)])),
    section('Convergence', convergencePlot([...stages].filter(([, stage]) => stage.convergence).map(
        ([name, stage], i) => ({name, color: seriesColor(i), samples: stage.convergence})))),
    section('Pipeline', pipelineGraph(stages), stageTable(stages),
            note('Stages overlap, so their times do not add up. Memory is the most that a stage’s buffers held at once.')),
    section('Metrics', cards(stages, (stage) => Object.entries(stage.metrics).map(([name, value]) => [name, formatNumber(value)]))),
    options && html('section', {}, html('details', {}, html('summary', {}, 'Options'), options)),
  ];
}
