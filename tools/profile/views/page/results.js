// Plots each result against each key that was varied. Trials that differ only in their seed are one setting.
const trials = data.trials.map(([name, ok, parameters, results, isOutdated]) => ({ name, ok, isOutdated, parameters: new Map(parameters), results: new Map(results) }));
const isASeed = (key) => /seed|^(rep|repeat|replicate|fold|run|trial)$/i.test(key);
const isBetterHigh = (key) => !/loss|err/i.test(key)
  && /accuracy|score|reward|throughput|precision|recall|(^|[^a-z])(acc|auc|auroc|auprc|f1|r2|bleu|rouge|map|m?iou|dice|psnr|ssim|return|top\d)($|[^a-z])/i.test(key);
const valueOf = (trial, key) => trial.parameters.get(key) ?? '(none)';
const written = (value) => typeof value === 'number' ? plain(value) : value;
const meanOf = (points) => points.reduce((sum, point) => sum + point.y, 0) / points.length;
const seriesColours = ['#3b76c4', '#2e9e62', '#a259c9', '#1fa3a8', '#8c7a2b', '#d163a0'];
const bestColour = '#e08a00';

function groupedBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

function distinctValues(sweep, key) {
  const values = [...new Set(sweep.map((trial) => valueOf(trial, key)))];
  return values.every((value) => typeof value === 'number') ? values.sort((a, b) => a - b) : values;
}

// The axis's `room` is the least distance between two values, within which their settings are spread.
function axisFor(values) {
  const isNumeric = values.every((value) => typeof value === 'number');
  const [range, isFew] = [[values[0], values.at(-1)], values.length <= 8];
  const margin = isFew ? 0.5 / (values.length - 1) : 0.05;
  const places = new Map(values.map((value, i) => [value, (i + 0.5) / values.length]));
  const axis = !isNumeric ? { place: (value) => places.get(value) }
    : range[0] > 0 && range[1] >= 8 * range[0] && (values.length === 2 || values[values.length >> 1] < range[1] / 3) ? logAxis(range, margin)
    : linearAxis(range, undefined, margin);
  if (isFew || !isNumeric) axis.ticks = values.slice(0, 200).map((value) => [value, ending(written(value), 18)]);
  axis.room = rangeOf(values.slice(1).map((value, i) => axis.place(value) - axis.place(values[i])))[0];
  return axis;
}

function drawMark(pen, [x, y], { trial }, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  trial.ok ? pen.fill() : pen.stroke();
}

function drawSetting(pen, points, pixelOf, isCrowded) {
  const finished = points.filter(({ trial }) => trial.ok);
  if (finished.length > 1) {
    const [x, low, high, mean] = [pixelOf(points[0].y)[0], ...[...rangeOf(finished.map(({ y }) => y)), meanOf(finished)].map((y) => pixelOf(y)[1])];
    pen.fillRect(x - 0.5, high, 1, low - high);
    pen.fillRect(x - 6, mean - 1, 12, 2);
  }
  for (const point of points) {
    const pixel = pixelOf(point.y);
    isCrowded ? pen.fillRect(pixel[0] - 1, pixel[1] - 1, 2, 2) : drawMark(pen, pixel, point, 2.75);
  }
}

function addResultPlot(parent, sweep, key) {
  const { result, points, settings, values } = sweep;
  const figure = add(parent, 'figure');
  add(figure, 'figcaption', { textContent: `${result} by ${key}` });
  const canvas = add(figure, 'canvas', { role: 'img', ariaLabel: `${result} against ${key}` });
  const colourKey = [...values.keys()].find((other) => other !== key && values.get(other).length <= seriesColours.length);
  const series = values.get(colourKey) ?? [];
  const legend = add(figure, 'div', { className: 'bar' });
  series.forEach((value, i) => addKey(legend, ending(colourKey === 'differs' ? value : `${colourKey}=${written(value)}`, 40), seriesColours[i]));
  const seriesOf = ({ trial }) => Math.max(series.indexOf(valueOf(trial, colourKey)), 0);
  const range = rangeOf(points.map(({ y }) => y));
  const [xAxis, yAxis] = [axisFor(values.get(key)), range[0] > 0 && range[1] > 30 * range[0] ? logAxis(range, 0.1) : linearAxis(range, undefined, 0.1)];
  const columns = groupedBy(settings, (setting) => valueOf(setting[0].trial, key));
  let pixels = new Map();
  const draw = () => {
    const { pen, across, at } = frame(canvas, xAxis, yAxis, key);
    pixels = new Map();
    for (const [value, column] of columns) {
      const gap = Math.min(14, 0.6 * xAxis.room * across / column.length);
      column.sort((a, b) => seriesOf(a[0]) - seriesOf(b[0])).forEach((setting, i) => {
        const pixelOf = (y) => [at(value, y)[0] + (i - (column.length - 1) / 2) * gap, at(value, y)[1]];
        pen.fillStyle = pen.strokeStyle = seriesColours[seriesOf(setting[0])];
        drawSetting(pen, setting, pixelOf, points.length > 2000);
        for (const point of setting) pixels.set(point, pixelOf(point.y));
      });
    }
    if (!sweep.best) return;
    Object.assign(pen, { strokeStyle: bestColour, lineWidth: 2 });
    pen.beginPath();
    pen.arc(...pixels.get(sweep.best), 7.5, 0, 2 * Math.PI);
    pen.stroke();
  };
  canvas.onpointermove = (event) => {
    let [nearest, least] = [null, 8];
    for (const [point, [x, y]] of pixels) {
      const distance = Math.hypot(x - event.offsetX, y - event.offsetY);
      if (distance < least) [nearest, least] = [point, distance];
    }
    showTip(event, nearest && `${titleOf(nearest.trial)}\n${result} = ${plain(nearest.y)}${nearest.trial.ok ? '' : ', but it did not succeed'}`);
  };
  canvas.onpointerleave = () => { byId('tip').hidden = true; };
  return draw;
}

const titleOf = (trial) => trial.name + (trial.parameters.has('differs') ? ` (${trial.parameters.get('differs')})` : '');

function sweepOf(result) {
  const all = trials.filter((trial) => trial.results.has(result));
  const keys = [...new Set(all.flatMap((trial) => [...trial.parameters.keys()]))].filter((key) => key !== 'input_bytes');
  const varied = keys.map((key) => [key, distinctValues(all, key)]).filter(([, values]) => values.length > 1);
  const unseeded = varied.filter(([key]) => !isASeed(key));
  const values = new Map(unseeded.length > 0 ? unseeded : varied);
  const settingOf = (trial) => [...values.keys()].map((key) => `${key}=${written(valueOf(trial, key))}`).join(', ');
  const points = all.map((trial) => ({ trial, y: trial.results.get(result), setting: settingOf(trial) }));
  const numbers = points.filter(({ y }) => y !== null);
  // A setting's mean must not leave out a seed that diverged.
  const spoilt = new Set(points.filter(({ y }) => y === null).map(({ setting }) => setting));
  return { result, values, spoilt, points: numbers, others: points.length - numbers.length, settings: [...groupedBy(numbers, ({ setting }) => setting).values()] };
}

// Only successes compete, and those that ran an older script only if there are no others.
// Returns the sentences that name the best trial, and the best setting where there are seeds.
function chooseBest(sweep, sign) {
  const leastOf = (items, scoreOf) => items.reduce((best, item) => best === null || sign * scoreOf(item) < sign * scoreOf(best) ? item : best, null);
  const hasCurrent = sweep.points.some(({ trial }) => trial.ok && !trial.isOutdated);
  const competes = ({ trial }) => trial.ok && !(hasCurrent && trial.isOutdated);
  sweep.best = leastOf(sweep.points.filter(competes), ({ y }) => y);
  if (!sweep.best) return 'No trial with this result has succeeded.';
  const text = `Best trial: ${titleOf(sweep.best.trial)}, with ${plain(sweep.best.y, 6)}.`;
  const settings = sweep.settings.map((points) => points.filter(competes)).filter((points) => points.length > 0 && !sweep.spoilt.has(points[0].setting));
  if (settings.length < 2 || settings.every((points) => points.length === 1)) return text;
  const best = leastOf(settings, meanOf);
  const mean = meanOf(best);
  const deviation = Math.sqrt(best.reduce((sum, { y }) => sum + (y - mean) ** 2, 0) / (best.length - 1));
  return `${text} Best mean: ${best[0].setting}, with ${plain(mean, 4)}${best.length > 1 ? ` \u00b1 ${plain(deviation, 2)} over ${best.length} trials` : ' from one trial'}.`;
}

function addSweep(sweep) {
  const section = add(byId('results'), 'section');
  const heading = add(section, 'div', { className: 'bar' });
  add(heading, 'h2', { textContent: sweep.result }).style.margin = '8px 0 0';
  const direction = add(heading, 'select', { ariaLabel: `Which ${sweep.result} is best` });
  direction.style.marginTop = '8px';
  for (const [textContent, value] of [['least is best', 1], ['greatest is best', -1]]) add(direction, 'option', { textContent, value });
  direction.value = isBetterHigh(sweep.result) ? -1 : 1;
  const verdict = add(section, 'p', { className: 'best' });
  if (sweep.others > 0) add(section, 'p', { className: 'hint', textContent: `Not drawn, since the result is NaN, infinite or text: ${sweep.others} of ${sweep.others + sweep.points.length} trials.` });
  const draws = [...sweep.values.keys()].slice(0, 12).map((key) => addResultPlot(section, sweep, key));
  plots.push(direction.onchange = () => {
    verdict.textContent = chooseBest(sweep, +direction.value);
    draws.forEach((draw) => draw());
  });
}

const mostResults = 6;
const resultKeys = [...new Set(trials.flatMap((trial) => [...trial.results].filter(([, value]) => value !== null).map(([key]) => key)))];
const sweeps = resultKeys.slice(0, mostResults).map(sweepOf);
sweeps.forEach(addSweep);
const notes = [
  sweeps.some((sweep) => sweep.values.size > 0) && 'A dot is a trial, and is hollow if that did not succeed. A line spans the seeds of one setting, with a bar at their mean. The ring marks the best trial.',
  resultKeys.length > mostResults && `profile table has ${resultKeys.length - mostResults} more results.`];
for (const note of notes.filter(Boolean)) add(byId('results'), 'p', { className: 'hint', textContent: note });
