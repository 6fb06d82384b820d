// bench.html

function nameColumn(colorOf) {
  return {title: 'Alternative', isText: true, cell: ({name}) => html('b', {}, swatch(colorOf(name)), name)};
}

/** The best of each is bold. */
function accuracyColumns(accuracy, rows) {
  return Object.entries(accuracy).flatMap(([metric, better]) => {
    const values = rows.map((row) => row.accuracy?.[metric]).filter(Number.isFinite);
    const best = quantile(values, better === 'higher' ? 1 : 0);
    const cell = (value) => html(value === best && values.length > 1 ? 'b' : 'span', {}, formatNumber(value, 5));
    return values.length > 0 ? {title: `${metric} ${better === 'higher' ? '↑' : '↓'}`, cell: (row) => cell(row.accuracy?.[metric])} : [];
  });
}

function rowTable(rows, accuracy, colorOf) {
  const ifAny = (title, valueOf, format) =>
    (rows.some((row) => valueOf(row)) ? [{title, cell: (row) => format(valueOf(row))}] : []);
  const halfRange = ({min, max, median}) => `±${Math.round(50 * (max - min) / median)}%`;
  const reached = (spread) => (spread && spread.median === null ? 'never' : formatSeconds(spread?.median));
  return table([
    nameColumn(colorOf),
    {title: 'Type', isText: true, cell: (row) => row.type},
    {title: 'Device', isText: true, cell: (row) => [row.device, row.data && `, ${row.data}`]},
    {title: 'Clock', isText: true, cell: (row) => row.clock},
    ...barColumn('Time', rows, (row) => row.seconds?.median, formatSeconds),
    ...ifAny('Spread', ({seconds}) => seconds?.max > seconds?.min && seconds, (seconds) => (seconds ? halfRange(seconds) : '–')),
    ...ifAny('Each', (row) => row.seconds_each?.median, formatSeconds),
    ...['1%', '0.1%'].flatMap((goal) => ifAny(`To ${goal}`, (row) => row.seconds_to_within?.[goal], reached)),
    ...accuracyColumns(accuracy, rows),
    ...ifAny('Host', (row) => row.peak_host_bytes, formatBytes),
    ...ifAny('GPU', (row) => row.peak_device_bytes, formatBytes),
  ], rows);
}

/** The alternatives' outputs side by side: a row for each kind of picture, and one in 3D. */
function outputsOf(byAlternative) {
  const previews = Object.entries(byAlternative ?? {}).flatMap(
      ([alternative, list]) => decoded(list).map((preview) => ({...preview, alternative})));
  const rows = groupBy(previews.filter(isPicture), ({stage, port, kind, name}) => JSON.stringify([stage, port, kind, name]));
  const inOrder = [...rows.values()].sort(([a], [b]) => (a.kind === 'map') - (b.kind === 'map'));
  const spatial = groupBy(previews.filter(isSpatial), ({alternative}) => alternative);
  return [inOrder.map((pictures) => pictureRow(pictures, ({alternative}) => alternative)),
          spatial.size > 0 && (withoutWebGl() || spaceRow(spatial))];
}

function spaceRow(byAlternative) {
  const views = new Views([...byAlternative.values()]);
  const figure = (name, i) => html('figure', {}, views.views[i].canvas, html('figcaption', {},
      html('b', {}, name), ' ', views.views[i].layers.map(describeLayer).join(', ')));
  return [tiles([...byAlternative.keys()].map(figure)), views.toolbar()];
}

function inputSection([name, input], bench, previews, colorOf) {
  const rows = Object.entries(input.alternatives ?? {}).map(([alternative, row]) => ({...row, name: alternative}));
  const done = rows.filter((row) => !row.error);
  const remarks = rows.flatMap((row) => (row.error ? [`did not run: ${row.error}`] : row.warnings ?? []).slice(0, 5).map(
      (text) => html('li', {}, html('b', {}, row.name), ` ${text}`)));
  return section(name,
                 input.path && note(input.path),
                 input.error && html('p', {class: 'failure'}, input.error),
                 done.length > 0 && rowTable(done, bench.accuracy ?? {}, colorOf),
                 remarks.length > 0 && html('ul', {class: 'note'}, remarks),
                 convergencePlot(done.map((row) => ({name: row.name, color: colorOf(row.name), samples: row.convergence}))),
                 outputsOf(previews[name]));
}

function benchPage(bench, previews) {
  const inputs = Object.entries(bench.inputs ?? {});
  const summary = Object.entries(bench.summary ?? {}).map(([name, row]) => ({...row, name}));
  const ran = summary.filter((row) => row.inputs_done > 0).map(({name}) => name);
  const colorOf = (name) => (ran.includes(name) ? seriesColor(ran.indexOf(name)) : 'var(--faint)');
  const [metric, better] = Object.entries(bench.accuracy ?? {})[0] ?? [];
  const points = summary
      .filter((row) =>  row.seconds > 0 && Number.isFinite(row.accuracy?.[metric]))
      .map(({name, seconds, accuracy}) => ({name, seconds, value: accuracy[metric], color: colorOf(name)}));
  return [
    header('benchmark', String(bench.config).split('/').at(-1), [
      ['Stage', bench.stage], ['Device', bench.device.name], ['Inputs', formatNumber(inputs.length)],
      ['Runs', `${counted(bench.warmups, 'warm-up')}, ${counted(bench.repeats, 'repeat')}`]]),
    notices('Regressions', (bench.regressions ?? []).map(
        ({input, alternative, message}) => [html('b', {}, alternative), ` on ${input}: ${message}`])),
    section('Speed and accuracy', points.length > 0 && tradeOffPlot(points, metric, better)),
    section('All inputs', inputs.length > 1 && table([
      nameColumn(colorOf),
      ...barColumn('Time, geometric mean', summary, (row) => row.seconds, formatSeconds),
      ...accuracyColumns(bench.accuracy ?? {}, summary),
      {title: 'Inputs done', cell: (row) => `${row.inputs_done} of ${inputs.length}`},
    ], summary)),
    inputs.map((input) => inputSection(input, bench, previews, colorOf)),
  ];
}
